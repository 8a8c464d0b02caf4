//! The glue between an edge and a block version that expects its values elsewhere.

use super::{VersionMode, edges};
use crate::lower::Oracle;
use crate::lower::builder::Builder;
use ir::{FrameState, Function, Place, Terminator};
use vm::{Iseq, Pc};

/// Stores, boxes and loads what it takes to get from one state to another that knows no more.
pub fn adapt(
    oracle: &mut dyn Oracle,
    iseq: Iseq,
    pc: Pc,
    from: &FrameState<Place>,
    to: &FrameState<Place>,
) -> Function {
    let mode = VersionMode::default();
    let mut b = Builder::new(oracle, &mode, iseq, pc, from.depth, from.stored);
    edges::import(&mut b, from);
    // A safepoint names the end of an instruction.
    b.next = iseq.decode(pc).next;
    b.store_stack_up_to(to.stored.into());
    let mut moves = Vec::new();
    for state in &to.slots {
        if let Some(place @ Place::Register(_)) = state.value {
            let value = b.read(state.slot);
            moves.push((b.boxed(value), place));
        }
    }
    b.terminate(Terminator::Enter(moves));
    b.graph.code
}
