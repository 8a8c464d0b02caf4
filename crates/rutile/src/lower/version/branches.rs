//! A block version's branches. It follows a jump forwards, and any other branch ends it.

use super::{VersionMode, edges};
use crate::lower::builder::Builder;
use crate::lower::builder::mode::Branching;
use crate::lower::control;
use ir::{EdgeId, EdgeKind, Terminator, Test, Val};
use vm::{Pc, Value};

/// Takes `then` if the test passes, and goes to the next instruction if not.
fn split(b: &mut Builder, test: Test, then: EdgeId) {
    let otherwise = edges::narrowed_edge(b, !test, EdgeKind::Join, b.next);
    b.terminate(Terminator::If(test, then, otherwise));
}

impl Branching for VersionMode {
    fn poll_before_jump(&self, b: &mut Builder, to: Pc) {
        if to <= b.pc {
            control::poll(b);
        }
    }

    fn go(&self, b: &mut Builder, to: Pc) {
        if to > b.pc { b.next = to } else { edges::jump(b, EdgeKind::Join, to) }
    }

    fn fork(&self, b: &mut Builder, test: Test, to: Pc) {
        let then = edges::narrowed_edge(b, test, EdgeKind::Join, to);
        split(b, test, then);
    }

    fn branch(&self, b: &mut Builder, test: Test, taking: Value, to: Pc) {
        if to > b.pc {
            b.discard(1);
            return self.fork(b, test, to);
        }
        // Only the way back polls. It comes to this instruction again, with the answer known.
        let answer = b.constant(taking);
        let again = edges::with_top(b, answer, |b| edges::narrowed_edge(b, test, EdgeKind::Defer, b.pc));
        b.discard(1);
        split(b, test, again);
    }

    fn switch(&self, b: &mut Builder, value: Val, cases: &[(i64, Pc)], default: Pc) {
        let mut edge = |to| {
            let state = edges::state(b);
            b.edge(EdgeKind::Join, to, state)
        };
        let cases = cases.iter().map(|&(key, to)| (key, edge(to))).collect();
        let default = edge(default);
        b.terminate(Terminator::Switch(value, cases, default));
    }

    fn terminate(&self, b: &mut Builder, terminator: Terminator) {
        b.count_instructions();
        assert!(b.graph.code.terminator.replace(terminator).is_none());
    }
}
