//! Which ISEQs can be compiled at all.

use super::flow::Flow;
use vm::{CallFlags, Instruction, Iseq};

/// Lowering an instruction takes time in proportion to the stack's depth.
const STACK_LIMIT: usize = 1024;
/// A call clears each local of its callee.
const LOCAL_LIMIT: usize = 1024;
/// How deep blocks may nest, and so may loops. Reaching a variable takes a step for each block, and finding the live
/// ones a pass for each loop.
const NESTING_LIMIT: usize = 100;

/// A tail call replaces the frame that native code is running.
fn makes_tail_call(instruction: Instruction) -> bool {
    use Instruction::{Send, SendForward, SendWithoutBlock, Super, SuperForward};
    let (Send(site, _) | SendForward(site, _) | SendWithoutBlock(site) | Super(site, _) | SuperForward(site, _)) =
        instruction
    else {
        return false;
    };
    site.info().has(CallFlags::TAIL_CALL)
}

/// `None` for an ISEQ that is left to the interpreter.
pub fn analyze(iseq: Iseq) -> Option<Flow> {
    let is_too_deep = std::iter::successors(iseq.parent(), |outer| outer.parent()).nth(NESTING_LIMIT).is_some();
    (iseq.stack_max() <= STACK_LIMIT && iseq.local_count() <= LOCAL_LIMIT && !is_too_deep).then_some(())?;
    let code: Vec<_> = iseq.instructions().map(|(pc, decoded)| (pc, decoded.instruction)).collect();
    (!code.is_empty() && !code.iter().any(|&(_, instruction)| makes_tail_call(instruction))).then_some(())?;
    Flow::of(&code, NESTING_LIMIT)
}
