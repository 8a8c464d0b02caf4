//! Builds a block version.

mod adapt;
mod edges;

pub use adapt::adapt;

use super::builder::{Builder, Phase};
use super::{Oracle, Stop, lower_decoded};
use ir::{Attempt, EdgeKind, FrameState, Function, Place};
use vm::{Iseq, Pc};

/// A block ends once it has this many IR instructions.
const BLOCK_SIZE: usize = 600;

/// Lowers from `start` until control branches, joins, runs Ruby code or needs a live value.
pub fn lower_block(oracle: &mut dyn Oracle, iseq: Iseq, start: Pc, state: &FrameState<Place>) -> Function {
    let mut b = Builder::new(oracle, iseq, start, state.depth, state.stored);
    (b.graph.code, b.attempt) = (Function::for_block(), state.attempt);
    b.import(state);
    while b.graph.code.terminator.is_none() {
        let decoded = iseq.decode(b.pc);
        b.graph.code.note_origin(b.pc, decoded.name);
        b.shed();
        b.note_run(decoded.next);
        let outcome = lower_decoded(&mut b, decoded);
        // Ruby code may have invalidated what follows, so that must start a block. And a second attempt at an
        // instruction goes back to shared code at once.
        let must_end = b.phase == Phase::RanRuby || b.attempt != Attempt::default() || b.size() > BLOCK_SIZE;
        match outcome {
            Ok(()) if b.graph.code.terminator.is_some() => {}
            Ok(()) if must_end || b.oracle.is_join(iseq, b.next) => b.jump(EdgeKind::Join, b.next),
            Ok(()) => b.pc = b.next,
            Err(Stop::Defer) if b.pc != start => b.jump(EdgeKind::Defer, b.pc),
            Err(stop) => panic!("{} has no general lowering: {stop:?}", decoded.name),
        }
    }
    b.graph.code
}
