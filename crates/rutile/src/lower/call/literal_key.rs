//! `receiver["key"]` and `receiver["key"] = value`, where the instruction holds the key. A usual Hash is given the literal
//! itself, with no frame. Anything else is called with a copy.

use super::site::CallSite;
use super::{cache, method, start_in_vm};
use crate::lower::builder::Builder;
use crate::lower::{OrGeneral, Try, hash, intrinsic, need, require};
use crate::runtime::helper;
use ir::Val;
use vm::{BasicOp, CallData, Core, Value};

pub fn send(b: &mut Builder, data: CallData, operator: BasicOp, key: Value) -> Try {
    // The receiver, and any value.
    let count = data.info().argc();
    let operands: Vec<Val> = (0..count).rev().map(|distance| b.peek(distance)).collect();
    let specialise = |b: &mut Builder| {
        require(!b.oracle.leaves_to_vm(b.iseq, b.pc))?;
        let (class, name, literal) = (b.class_of(operands[0])?, need(data.info().name())?, b.constant(key));
        if class == Core::Hash.class() && b.is_intact(operator, Core::Hash) {
            hash::bet_on_usual(b, operands[0])?;
            let result =
                intrinsic::lower_operator(b, Core::Hash, name, &[&[operands[0], literal], &operands[1..]].concat())?;
            b.replace(count, result);
            return Ok(());
        }
        cache::take_over(b, data, (class, name), |b| {
            let is_chilled = b.word(false);
            let copy = b.call_without_acting(helper::copy_string, [literal, is_chilled])?;
            b.set_sample(copy, Some(key));
            let site = CallSite::unwritten(operands[0], [&[copy], &operands[1..]].concat());
            let may_call_private = data.info().has(vm::CallFlags::FUNCTION);
            method::call_named(b, CallSite { operands: count, may_call_private, ..site }, class, name)
        })
    };
    specialise(b).or_general(|| {
        let arguments = [b.ec(), b.control_frame(), b.pointer(data.address(), "site"), b.constant(key)];
        start_in_vm(b, helper::start_with_key, arguments, count);
        Ok(())
    })
}
