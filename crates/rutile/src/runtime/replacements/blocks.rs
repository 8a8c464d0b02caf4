//! C code enters compiled code directly: for any frame that it has pushed, and for a plain block without the VM's set-up.

use std::ffi::c_int;

use super::{Replacement, links};
use vm::{BlockHandler, Captured, Ec, FrameStart, Proc, TagLayout, Value};

pub static BLOCKS: Replacement = Replacement::new("blocks", LINKS, check);

links! {
    fn rb_vm_yield_with_cfunc(ec: Ec, block: Captured, count: c_int, arguments: *const Value) -> Value;
    fn rb_vm_exec(ec: Ec) -> Value = run_frame;
    fn rb_yield(value: Value) -> Value = yield_one;
    fn rb_yield_values2(count: c_int, arguments: *const Value) -> Value = yield_many;
    fn rb_vm_invoke_proc(
        ec: Ec,
        procedure: Proc,
        count: c_int,
        arguments: *const Value,
        has_keywords: c_int,
        block: BlockHandler,
    ) -> Value = call_proc;
    fn invoke_block_from_c_bh(
        ec: Ec,
        handler: BlockHandler,
        count: c_int,
        arguments: *const Value,
        has_keywords: c_int,
        block: BlockHandler,
        scope: Value,
        is_lambda: c_int,
        ignores_lambda: c_int,
    ) -> Value = call_handler;
    fn rb_block_given_p() -> c_int = is_block_given;
}

unsafe fn check() -> Result<(), String> {
    TagLayout::find().ok_or("way of raising")?;
    vm::check::calls_c_block(|ec, handler, arguments, block| {
        let (count, arguments) = (arguments.len() as c_int, arguments.as_ptr());
        // SAFETY: the block is written in C, and only looks at what it is given.
        unsafe { original::invoke_block_from_c_bh(ec, handler, count, arguments, 0, block, Value::FALSE, 0, 0) }
    })
}

/// # Safety
/// There must be `count` values there. C may pass null for none.
#[inline(always)]
unsafe fn slice<'a>(count: c_int, arguments: *const Value) -> &'a [Value] {
    // SAFETY: the caller's promise.
    if count <= 0 { &[] } else { unsafe { std::slice::from_raw_parts(arguments, count as usize) } }
}

unsafe extern "C" fn run_frame(ec: Ec) -> Value {
    // SAFETY: the VM has pushed a frame that ends its loop.
    unsafe { if ec.has_code_to_enter() { ec.run_natively() } else { original::rb_vm_exec(ec) } }
}

/// `None` if the VM must call the block.
///
/// # Safety
/// The block may raise.
#[inline(always)]
unsafe fn yield_to_given(arguments: &[Value]) -> Option<Value> {
    let ec = Ec::of_sole_ractor()?;
    let handler = ec.frame().env().block_handler();
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(block) = handler.as_c_block() {
            return Some(original::rb_vm_yield_with_cfunc(ec, block, arguments.len() as c_int, arguments.as_ptr()));
        }
        let (block, is_lambda) = handler.as_ruby_block()?;
        ec.call_block(block.new_frame(), is_lambda == Some(true), arguments)
    }
}

unsafe extern "C" fn yield_one(value: Value) -> Value {
    // SAFETY: this is the VM's own argument. `undef` stands for none.
    unsafe {
        let result = if value == Value::UNDEF { None } else { yield_to_given(&[value]) };
        result.unwrap_or_else(|| original::rb_yield(value))
    }
}

unsafe extern "C" fn yield_many(count: c_int, arguments: *const Value) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        // A block in C may look at the pointer, even if there is nothing there.
        let result = if count > 0 { yield_to_given(slice(count, arguments)) } else { None };
        result.unwrap_or_else(|| original::rb_yield_values2(count, arguments))
    }
}

/// A plain block has no use for a block of its own.
unsafe extern "C" fn call_proc(
    ec: Ec,
    procedure: Proc,
    count: c_int,
    arguments: *const Value,
    has_keywords: c_int,
    block: BlockHandler,
) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        let literal = procedure.literal().filter(|_| has_keywords == 0 && !procedure.is_from_method());
        let result = literal
            .and_then(|literal| ec.call_block(literal.new_frame(), procedure.is_lambda(), slice(count, arguments)));
        result.unwrap_or_else(|| original::rb_vm_invoke_proc(ec, procedure, count, arguments, has_keywords, block))
    }
}

/// Every other way of yielding comes here, and so do `instance_exec` and its like, with a lexical scope for the block.
#[allow(clippy::too_many_arguments)]
unsafe extern "C" fn call_handler(
    ec: Ec,
    handler: BlockHandler,
    count: c_int,
    arguments: *const Value,
    has_keywords: c_int,
    block: BlockHandler,
    scope: Value,
    is_lambda: c_int,
    ignores_lambda: c_int,
) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        let result = handler.as_ruby_block().filter(|_| has_keywords == 0).and_then(|(literal, of_proc)| {
            let is_lambda = of_proc.filter(|_| ignores_lambda == 0).unwrap_or(is_lambda != 0);
            ec.call_block(FrameStart { owner: scope, ..literal.new_frame() }, is_lambda, slice(count, arguments))
        });
        result.unwrap_or_else(|| {
            original::invoke_block_from_c_bh(
                ec,
                handler,
                count,
                arguments,
                has_keywords,
                block,
                scope,
                is_lambda,
                ignores_lambda,
            )
        })
    }
}

unsafe extern "C" fn is_block_given() -> c_int {
    match Ec::of_sole_ractor() {
        Some(ec) => (ec.frame().env().block_handler() != BlockHandler::NONE).into(),
        // SAFETY: the VM calls this in place of the original.
        None => unsafe { original::rb_block_given_p() },
    }
}
