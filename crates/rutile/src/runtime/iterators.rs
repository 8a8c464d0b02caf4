//! Stand-ins for the hottest C iterators, for calls that pass a block literal. Each runs under the C method's own
//! frame and does what that does, but pushes the block's frame itself, which saves most of the cost of `rb_yield`.
//!
//! Each function needs that frame to be current, and arguments of the types that `lower::call::iterator` checks.

use std::ffi::c_int;

use crate::vm::layout::FRAME_FINISH;
use crate::vm::{Captured, Ec, NewFrame, Value, sys};

/// A block with more parameters is left to the VM. Every native frame has this many slots to spare.
const ARITY_LIMIT: usize = 4;

#[derive(Clone, Copy)]
struct Block {
    ec: Ec,
    /// With its arity, and whether it spreads an array. `None` if the VM must set up its arguments.
    plain: Option<(Captured, usize, bool)>,
}

impl Block {
    fn given(ec: Ec) -> Self {
        // Near the end of the machine stack, the VM's way raises as it should.
        let literal = ec.frame().env().block_handler().as_literal().filter(|_| ec.has_machine_stack_to_spare());
        let plain =
            literal.and_then(|block| block.iseq().plain_arity().map(|(arity, spreads)| (block, arity, spreads)));
        Self { ec, plain: plain.filter(|&(_, arity, _)| arity <= ARITY_LIMIT) }
    }

    /// `None` if the VM's stack is full.
    #[inline(always)]
    unsafe fn run(self, block: Captured, arguments: &[Value]) -> Option<Value> {
        let (frame, new) = (self.ec.frame(), block.new_frame());
        let sp = frame.sp();
        // SAFETY: the arguments fit the spare slots and the block's parameters.
        unsafe {
            arguments.iter().for_each(|&argument| frame.push(argument));
            if self.ec.push_frame(NewFrame { flags: new.flags | FRAME_FINISH, ..new }, arguments.len()) {
                return Some(sys::rb_vm_exec(self.ec));
            }
            frame.set_sp(sp);
        }
        None
    }

    #[inline(always)]
    unsafe fn call(self, value: Value) -> Value {
        let alone = [value];
        if let Some((block, arity, spreads)) = self.plain
            && let Some(arguments) = if spreads { value.items() } else { Some(&alone[..]) }
            // SAFETY: the caller's promise.
            && let Some(result) = unsafe { self.run(block, &arguments[..arity.min(arguments.len())]) }
        {
            return result;
        }
        // SAFETY: likewise.
        unsafe { sys::rb_yield(value) }
    }
}

/// The block may change the array, so each item is read as its turn comes.
fn item(array: Value, index: usize) -> Option<Value> {
    array.items()?.get(index).copied()
}

/// Each item's index, the item, and what the block made of it.
unsafe fn results(ec: Ec, array: Value) -> impl Iterator<Item = (usize, Value, Value)> {
    let block = Block::given(ec);
    // SAFETY: the caller's promise.
    (0..).map_while(move |index| item(array, index).map(|item| (index, item, unsafe { block.call(item) })))
}

unsafe fn collect(capacity: usize, items: impl Iterator<Item = Value>) -> Value {
    // SAFETY: the array is new. It is on the machine stack, where the collector finds it.
    unsafe { items.fold(sys::rb_ary_new_capa(capacity), |array, item| sys::rb_ary_push(array, item)) }
}

fn length(array: Value) -> usize {
    array.items().map_or(0, <[Value]>::len)
}

unsafe fn count(ec: Ec, numbers: impl Iterator<Item = i64>) {
    let block = Block::given(ec);
    for number in numbers {
        // SAFETY: the caller's promise.
        unsafe { block.call(Value::fixnum(number)) };
    }
}

macro_rules! iterators {
    ($($name:ident($($parameter:ident: $ty:ty),*) $body:block)*) => {$(
        pub unsafe extern "C" fn $name($($parameter: $ty),*) -> Value {
            // SAFETY: the caller's promise, which is all that the functions above need.
            unsafe { $body }
        }
    )*};
}

iterators! {
    array_each(ec: Ec, array: Value) {
        results(ec, array).for_each(drop);
        array
    }

    array_each_index(ec: Ec, array: Value) {
        count(ec, (0..).take_while(|&index| (index as usize) < length(array)));
        array
    }

    array_map(ec: Ec, array: Value) {
        collect(length(array), results(ec, array).map(|(.., result)| result))
    }

    // Unlike `reject`, this takes what is at the index after the block has run.
    array_select(ec: Ec, array: Value) {
        let chosen = results(ec, array).filter(|(.., result)| result.is_truthy());
        collect(length(array), chosen.map(|(index, ..)| item(array, index).unwrap_or(Value::NIL)))
    }

    array_reject(ec: Ec, array: Value) {
        collect(0, results(ec, array).filter(|(.., result)| !result.is_truthy()).map(|(_, item, _)| item))
    }

    array_find(ec: Ec, array: Value) {
        results(ec, array).find(|(.., result)| result.is_truthy()).map_or(Value::NIL, |(_, item, _)| item)
    }

    array_find_index(ec: Ec, array: Value) {
        results(ec, array).find(|(.., result)| result.is_truthy()).map_or(Value::NIL, |(index, ..)| Value::fixnum(index as i64))
    }

    array_any(ec: Ec, array: Value) {
        Value::boolean(results(ec, array).any(|(.., result)| result.is_truthy()))
    }

    array_all(ec: Ec, array: Value) {
        Value::boolean(results(ec, array).all(|(.., result)| result.is_truthy()))
    }

    integer_upto(ec: Ec, first: Value, last: Value) {
        count(ec, first.as_fixnum().unwrap_unchecked()..=last.as_fixnum().unwrap_unchecked());
        first
    }

    integer_downto(ec: Ec, first: Value, last: Value) {
        count(ec, (last.as_fixnum().unwrap_unchecked()..=first.as_fixnum().unwrap_unchecked()).rev());
        first
    }

    range_each(ec: Ec, range: Value, original: extern "C" fn(Value) -> Value) {
        let (mut first, mut last, mut exclusive) = (Value::NIL, Value::NIL, 0);
        sys::rb_range_values(range, &raw mut first, &raw mut last, &raw mut exclusive);
        let Some((first, last)) = first.as_fixnum().zip(last.as_fixnum()) else { return original(range) };
        count(ec, first..last + i64::from(exclusive == 0));
        range
    }

    hash_each(ec: Ec, hash: Value, original: extern "C" fn(Value) -> Value) {
        let block = Block::given(ec);
        if !matches!(block.plain, Some((_, 2.., _))) {
            return original(hash);
        }
        sys::rb_hash_foreach(hash, yield_pair, &raw const block as usize);
        hash
    }
}

unsafe extern "C" fn yield_pair(key: Value, value: Value, block: usize) -> c_int {
    let pair = [key, value];
    // SAFETY: `hash_each` passes its block, which takes at least two arguments.
    unsafe {
        let block = *(block as *const Block);
        if block.plain.and_then(|(captured, ..)| block.run(captured, &pair)).is_none() {
            sys::rb_yield_values2(2, pair.as_ptr());
        }
    }
    0
}
