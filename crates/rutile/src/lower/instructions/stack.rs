//! Instructions that rearrange the operand stack.

use crate::lower::builder::Builder;
use crate::lower::{OrGeneral, Try, items, require};
use crate::runtime::helper;
use ir::{Comparison, Op, Reason, Slot, Type};
use vm::abi::EXPAND_WITH_REST;

/// How many values an instruction may hold at once.
const HELD_AT_ONCE: usize = 8;

pub fn put_self(b: &mut Builder) {
    let receiver = b.read(Slot::Receiver);
    b.push(receiver);
}

/// Pushes the value `distance` below the top, `count` times over.
pub fn copy(b: &mut Builder, distance: usize, count: usize) {
    for _ in 0..count {
        let value = b.peek(distance);
        b.push(value);
    }
}

pub fn set(b: &mut Builder, distance: usize) {
    let top = b.peek(0);
    b.put(distance, top);
}

pub fn reverse(b: &mut Builder, count: usize) {
    for near in 0..count / 2 {
        let far = count - 1 - near;
        let (upper, lower) = (b.peek(near), b.peek(far));
        b.put(near, lower);
        b.put(far, upper);
    }
}

/// Multiple assignment. The low bit of `flags` asks for the rest as well, and the next for items from the end.
pub fn expand_array(b: &mut Builder, count: usize, flags: u32) -> Try {
    expand_inline(b, count, flags).or_general(|| {
        let arguments = [b.control_frame(), b.word(count), b.word(flags)];
        b.call(helper::expand_array, arguments);
        b.discard(1);
        b.push_stored(count + usize::from(flags & EXPAND_WITH_REST != 0));
        Ok(())
    })
}

fn expand_inline(b: &mut Builder, count: usize, flags: u32) -> Try {
    let source = b.peek(0);
    require(flags == 0 && count <= HELD_AT_ONCE)?;
    b.insist(source, Type::ARRAY)?;
    let length = b.emit(Op::ArrayLength(source), Type::WORD);
    let enough = b.compare_with(length, Comparison::GreaterOrEqual, count as i64);
    b.bet(enough, Reason::Length)?;
    let items = items::first_items(b, source, count);
    b.discard(1);
    items.into_iter().rev().for_each(|item| b.push(item));
    Ok(())
}
