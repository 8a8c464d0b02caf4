//! Builds a block version: straight-line code for one frame, which is waiting with live values to look at.
//!
//! Every way out is an edge to code that tier 1 compiles when it is first taken (`edges`), and a failed guard is one of
//! those (`answers`, `branches`). Locals are written through, so there is little to sync (`sync`).

mod adapt;
mod answers;
mod branches;
mod edges;
mod sync;

pub use adapt::adapt;

use std::cell::{Cell, RefCell};

use super::builder::frames::LoadKey;
use super::builder::mode::{Capabilities, Inliner, Mode};
use super::builder::{Builder, Phase};
use super::{Oracle, Stop, Tallied, lower_decoded};
use crate::observe::stats::{self, Path};
use ir::{Attempt, EdgeKind, FrameState, Function, Graph, Op, Place, Type, Val};
use vm::{Iseq, Pc};

/// A block ends once it has this many IR instructions.
const BLOCK_SIZE: usize = 600;
const REMEMBERED_LOADS: usize = 6;

/// The builder's mode for one block version.
#[derive(Default)]
struct VersionMode {
    /// The latest loads and stores, oldest first. No pass will forward them, so the builder does.
    loads: RefCell<Vec<(LoadKey, Val)>>,
    last_answer: Cell<Option<Tallied>>,
    has_guarded: Cell<bool>,
}

/// Lowers from `start` until control branches, joins, runs Ruby code or needs a live value.
pub fn lower_block(oracle: &mut dyn Oracle, iseq: Iseq, start: Pc, state: &FrameState<Place>) -> Function {
    let mode = VersionMode::default();
    let mut b = Builder::new(oracle, &mode, iseq, start, state.depth, state.stored);
    (b.graph.code, b.attempt) = (Function::for_block(), state.attempt);
    edges::import(&mut b, state);
    while b.graph.code.terminator.is_none() {
        let decoded = iseq.decode(b.pc);
        b.graph.code.note_origin(b.pc, decoded.name);
        edges::shed(&mut b);
        answers::note_run(&mut b, decoded.next);
        let outcome = lower_decoded(&mut b, decoded);
        // Ruby code may have invalidated what follows, so that must start a block. And a second attempt at an
        // instruction goes back to shared code at once.
        let must_end = b.phase == Phase::RanRuby || b.attempt != Attempt::default() || b.size() > BLOCK_SIZE;
        let Builder { pc, next, .. } = b;
        match outcome {
            Ok(()) if b.graph.code.terminator.is_some() => {}
            Ok(()) if must_end || b.oracle.is_join(iseq, next) => edges::jump(&mut b, EdgeKind::Join, next),
            Ok(()) => b.pc = next,
            Err(Stop::Defer) if pc != start => edges::jump(&mut b, EdgeKind::Defer, pc),
            Err(stop) => panic!("{} has no general lowering: {stop:?}", decoded.name),
        }
    }
    b.graph.code
}

impl Mode for VersionMode {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            unstored_slots: 12,
            defers_stores: false,
            tracks_outer_locals: false,
            exits_on_interrupt: false,
            removes_allocations: false,
            is_frameless: false,
        }
    }

    fn inliner(&self) -> Option<&dyn Inliner> {
        None
    }

    fn append(&self, graph: &mut Graph, op: Op, ty: Type) -> Val {
        graph.code.push(op, ty)
    }

    fn count(&self, path: Path) {
        stats::count_path(path);
    }

    fn recall(&self, key: LoadKey) -> Option<Val> {
        self.loads.borrow().iter().find(|(known, _)| *known == key).map(|&(_, value)| value)
    }

    fn remember(&self, key: LoadKey, value: Val) {
        let mut loads = self.loads.borrow_mut();
        loads.retain(|&(known, _)| known != key);
        if loads.len() == REMEMBERED_LOADS {
            loads.remove(0);
        }
        loads.push((key, value));
    }

    fn forget_loads(&self, is_stale: &dyn Fn(LoadKey) -> bool) {
        self.loads.borrow_mut().retain(|&(key, _)| !is_stale(key));
    }
}
