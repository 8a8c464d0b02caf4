//! Calls whose target is found as they run. Each takes its operands off the frame's stack, and returns the result, or
//! `UNDEF` with the callee's frame pushed for native code to run.

use super::send;
use crate::abi::CallFlags;
use crate::handles::{BlockHandler, CallData, ControlFrame, Ec, Iseq, Value};
use crate::sys;

/// # Safety
/// `frame` must be current, with the call's operands on top of its stack. The same goes for the others here.
pub unsafe extern "C" fn start_send(ec: Ec, frame: ControlFrame, site: CallData, literal: Option<Iseq>) -> Value {
    // SAFETY: the caller's promise.
    unsafe { start_with(CallData::dispatch, ec, frame, site, literal) }
}

/// This is `start_send`, for a site that probably calls `send`.
pub unsafe extern "C" fn start_named(ec: Ec, frame: ControlFrame, site: CallData, literal: Option<Iseq>) -> Value {
    // SAFETY: the caller's promise.
    unsafe { start_with(send::dispatch, ec, frame, site, literal) }
}

#[inline(always)]
unsafe fn start_with(
    dispatch: unsafe fn(CallData, Ec, ControlFrame, BlockHandler) -> Value,
    ec: Ec,
    frame: ControlFrame,
    site: CallData,
    literal: Option<Iseq>,
) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        let block = if site.info().has(CallFlags::BLOCK_ARGUMENT) {
            let handler = match frame.peek(0) {
                Value::NIL => BlockHandler::NONE,
                proxy if proxy == Value::block_proxy() => frame.env().outermost().own_block_handler(),
                other => match BlockHandler::of_proc(other) {
                    Some(handler) => handler,
                    None => return sys::rb_vm_send(ec, frame, site, literal),
                },
            };
            frame.set_sp(frame.sp().sub(1));
            handler
        } else {
            literal.map_or(BlockHandler::NONE, |literal| frame.capture(literal))
        };
        dispatch(site, ec, frame, block)
    }
}

/// Starts the call of a site without a block.
#[inline]
pub unsafe fn start_plain(ec: Ec, frame: ControlFrame, site: CallData) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        if crate::is_multi_ractor() {
            sys::rb_vm_send(ec, frame, site, None)
        } else {
            site.dispatch(ec, frame, BlockHandler::NONE)
        }
    }
}

pub unsafe extern "C" fn start_to_string(ec: Ec, frame: ControlFrame, site: CallData) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        match sys::rb_vm_objtostring(frame.iseq(), frame.peek(0), site) {
            Value::UNDEF => start_plain(ec, frame, site),
            string => string,
        }
    }
}

/// Pushes the frame itself if the block takes the arguments as they are.
pub unsafe extern "C" fn start_yield(ec: Ec, frame: ControlFrame, site: CallData) -> Value {
    // SAFETY: only code in a method can yield.
    let (info, handler) = (site.info(), unsafe { frame.env().outermost().own_block_handler() });
    let procedure = || handler.as_object()?.as_proc().filter(|procedure| !procedure.is_lambda())?.literal();
    if info.has(CallFlags::SIMPLE)
        && let Some(block) = handler.as_literal().or_else(procedure)
        && let Some((arity, spreads)) = block.iseq().plain_arity()
        && info.argc() <= arity
        && !(spreads && info.argc() == 1)
        // SAFETY: those are the conditions under which it takes them as they are.
        && unsafe { ec.push_frame(block.new_frame(), info.argc()) }
    {
        return Value::UNDEF;
    }
    // SAFETY: the caller's promise.
    unsafe { sys::rb_vm_invokeblock(ec, frame, site) }
}
