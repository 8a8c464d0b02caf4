//! The general case of instructions for which the VM exports no helper.

use crate::abi::*;
use crate::handles::{Builtin, CallData, ControlFrame, Ec, Env, Id, Method, RArray, RHash, Value};
use crate::objects::Eql;
use crate::sys::{self, symbol};

pub unsafe extern "C" fn check_interrupts(ec: Ec) {
    if ec.is_interrupted() {
        // SAFETY: this is the context's thread, and nothing here is owned.
        unsafe { sys::rb_threadptr_execute_interrupts(ec.thread(), 0) };
    }
}

/// `opt_new`. If it allocates, the object replaces the class and the slot under it.
pub unsafe extern "C" fn allocate_unless_overridden(frame: ControlFrame, site: CallData) -> Value {
    let argc = site.info().argc();
    // SAFETY: the instruction has those two slots under its arguments.
    unsafe {
        let class = frame.peek(argc);
        let class_new = symbol::rb_class_new_instance_pass_kw.address();
        let new = class.class().zip(site.info().name()).and_then(|(class, name)| crate::Resolved::recall(class, name));
        let basic = match new.filter(|new| new.is_settled()) {
            Some(new) => new.function() == Some(class_new),
            None => site.method_for(class).and_then(Method::function) == Some(class_new),
        };
        if basic {
            frame.sp().sub(argc + 2).cast::<[Value; 2]>().write([sys::rb_obj_alloc(class); 2]);
        }
        Value::boolean(basic)
    }
}

/// An instance variable of any object. It can raise only in a Ractor other than the main one.
pub unsafe extern "C" fn get_field(object: Value, name: Id) -> Value {
    // SAFETY: it takes any object.
    object.read_field(name, Value::NIL).unwrap_or_else(|| unsafe { sys::rb_ivar_get(object, name) })
}

/// `getblockparam` and `getblockparamproxy`.
pub unsafe extern "C" fn block_param(ec: Ec, env: Env, index: u32, proxy: bool) -> Value {
    // SAFETY: `index` is the instruction's, and the environment is a method's.
    unsafe {
        if env.has(FRAME_MODIFIED_BLOCK_PARAM) {
            return env.local(index);
        }
        if proxy && env.own_block_handler().is_captured() {
            return Value::block_proxy();
        }
        let block = sys::rb_vm_bh_to_procval(ec, env.own_block_handler());
        sys::rb_vm_env_write(env, -(index as i32), block);
        env.add_flag(FRAME_MODIFIED_BLOCK_PARAM);
        block
    }
}

/// Calls a primitive that has more arguments than there are registers.
pub unsafe extern "C" fn call_builtin(ec: Ec, receiver: Value, builtin: Builtin, argv: *const Value) -> Value {
    type V = Value;
    type Widest = extern "C" fn(Ec, V, V, V, V, V, V, V, V, V, V, V, V, V, V, V, V) -> V;
    // SAFETY: there are `arity` arguments. A C function ignores those past its own.
    unsafe {
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o] =
            std::array::from_fn(|index| if index < builtin.arity() { argv.add(index).read() } else { Value::NIL });
        std::mem::transmute::<usize, Widest>(builtin.function())(
            ec, receiver, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o,
        )
    }
}

/// The offset of the `when` for `key`, or `unmatched`. Nil for a key that must try each `when` in turn.
pub unsafe extern "C" fn case_offset(table: RHash, key: Value, unmatched: Value) -> Value {
    let key = match key.as_float().filter(|float| float.fract() == 0.0) {
        Some(whole) if Value::FIXNUM_RANGE.contains(&(whole as i64)) => Value::fixnum(whole as i64),
        // SAFETY: a Float whose fraction is zero is finite.
        Some(whole) => unsafe { sys::rb_dbl2big(whole) },
        None => key,
    };
    let by_value = !key.is_heap()
        || [BuiltinType::STRING, BuiltinType::SYMBOL, BuiltinType::FLOAT, BuiltinType::BIGNUM]
            .contains(&key.builtin_type());
    // SAFETY: the table of a `case` compares these kinds of key without calling Ruby.
    if by_value { unsafe { table.lookup(key) }.unwrap_or(unmatched) } else { Value::NIL }
}

/// `case_offset`, for a String and a table in which `look_up_case` has been seen to find each one.
pub extern "C" fn string_case_offset(table: RHash, string: Value, unmatched: Value) -> Value {
    table.look_up_case(string).unwrap_or(unmatched)
}

/// A Hash of that many keys and values from the VM's stack, or `undef` if making it could call Ruby.
pub unsafe extern "C" fn hash_of_plain_keys(count: usize, items: *const Value) -> Value {
    // SAFETY: the collector sees the stack.
    unsafe { RHash::of_plain_keys(std::ptr::slice_from_raw_parts(items, count)) }.map_or(Value::UNDEF, RHash::value)
}

/// Replaces the top of the stack with `count` of its items, the first to be assigned on top.
pub unsafe extern "C" fn expand_array(frame: ControlFrame, count: usize, flags: u32) {
    let (with_rest, from_end) = (flags & EXPAND_WITH_REST != 0, flags & EXPAND_FROM_END != 0);
    // SAFETY: the frame has room for what the instruction pushes. The items are read again after each allocation.
    unsafe {
        let source = frame.peek(0);
        let array = if source.is(BuiltinType::ARRAY) { source } else { sys::rb_check_array_type(source) };
        let (converted, alone) = (array.as_array(), [source]);
        let items = || converted.as_ref().map_or(&alone[..], |array| RArray::as_slice(array));
        let taken = count.min(items().len());
        let left = if from_end { &items()[..items().len() - taken] } else { &items()[taken..] };
        let rest = with_rest.then(|| sys::rb_ary_new_from_values(left.len() as i64, left.as_ptr()));

        frame.set_sp(frame.sp().sub(1));
        let chosen = if from_end { &items()[items().len() - taken..] } else { &items()[..taken] };
        let values = std::iter::repeat_n(Value::NIL, count - taken).chain(chosen.iter().rev().copied());
        let (under, over) = if from_end { (None, rest) } else { (rest, None) };
        under.into_iter().chain(values).chain(over).for_each(|value| frame.push(value));
        std::hint::black_box(array);
    }
}

pub extern "C" fn get_special(ec: Ec, key: usize) -> Value {
    ec.special(key)
}

pub unsafe extern "C" fn set_special(ec: Ec, key: usize, value: Value) {
    // SAFETY: these are the instruction's.
    unsafe { ec.set_special(key, value) };
}

pub extern "C" fn keyword_given(omitted: Value, keyword: usize) -> Value {
    Value::boolean(match omitted.as_fixnum() {
        Some(bits) => keyword >= KEYWORD_BITS || bits & 1 << keyword == 0,
        None => {
            omitted.as_hash().and_then(|it| it.look_up(Value::fixnum(keyword as i64), Eql::Basic).found()).is_none()
        }
    })
}

/// `[*array, **hash]`.
pub unsafe extern "C" fn push_keywords(array: Value, hash: Value) -> Value {
    // SAFETY: the bytecode has just made both.
    unsafe { if sys::rb_hash_size_num(hash) == 0 { array } else { sys::rb_ary_push(array, hash) } }
}

pub unsafe extern "C" fn to_keywords(value: Value) -> Value {
    // SAFETY: it takes any value.
    if value == Value::NIL { value } else { unsafe { sys::rb_to_hash_type(value) } }
}

/// # Safety
/// It must be a String.
pub unsafe extern "C" fn copy_string(literal: Value, is_chilled: bool) -> Value {
    // SAFETY: the caller's promise.
    literal
        .copy_of_literal(is_chilled)
        .unwrap_or_else(|| unsafe { sys::rb_ec_str_resurrect(Ec::current(), literal, is_chilled) })
}

/// # Safety
/// It must be a String. This may raise.
pub unsafe extern "C" fn intern(string: Value) -> Value {
    // SAFETY: the caller's promise.
    string.as_text().map_or_else(|| unsafe { sys::rb_str_intern(string) }, |text| text.symbol())
}

/// # Safety
/// There must be that many Strings at `parts`. It may raise.
pub unsafe extern "C" fn interpolate(count: usize, parts: *const Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        Value::interpolation(std::slice::from_raw_parts(parts, count))
            .unwrap_or_else(|| sys::rb_str_concat_literals(count, parts))
    }
}

/// The same for Strings that need no stack. Parts that are `false` end them. It gives `undef` for what might raise.
pub extern "C" fn interpolate_few(a: Value, b: Value, c: Value, d: Value, e: Value, f: Value) -> Value {
    let parts = [a, b, c, d, e, f];
    let count = parts.iter().take_while(|&&part| part != Value::FALSE).count();
    Value::interpolation(&parts[..count]).unwrap_or(Value::UNDEF)
}

/// `$~`, without marking it as seen by the program.
pub extern "C" fn last_match() -> Value {
    crate::frames::LastMatch::find().get()
}

pub extern "C" fn low_bits(integer: Value) -> usize {
    integer.low_bits() as usize
}
