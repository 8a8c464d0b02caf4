//! What some iterators do with a block's result, which can take Ruby code.
//!
//! # Safety
//! Each needs the iterator's frame to be current, and a total that the iterator made. Each may raise.

use vm::{BasicOp, Core, Ec, Id, Value, sys};

pub unsafe extern "C" fn concatenate(total: Value, result: Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        let converted = || Ec::current().as_c_block(|| sys::rb_check_array_type(result));
        match if result.items().is_some() { result } else { converted() } {
            Value::NIL => sys::rb_ary_push(total, result),
            items => sys::rb_ary_concat(total, items),
        }
    }
}

pub unsafe extern "C" fn group(total: Value, item: Value, key: Value) -> Value {
    // SAFETY: the caller's promise.
    unsafe {
        Ec::current().as_c_block(|| match sys::rb_hash_aref(total, key) {
            members if members.items().is_some() => sys::rb_ary_push(members, item),
            _ => sys::rb_hash_aset(total, key, sys::rb_ary_new_from_values(1, &raw const item)),
        });
    }
    total
}

/// Whether `key` is the first, or lies on the side of `best` that `sign` gives.
pub unsafe extern "C" fn wins(position: Value, key: Value, best: Value, sign: i32) -> Value {
    let are = |core: Core| {
        key.class() == Some(core.class()) && best.class() == key.class() && BasicOp::Compare.is_intact(core)
    };
    let numbers = match (key.as_fixnum().zip(best.as_fixnum()), key.as_float().zip(best.as_float())) {
        (Some((key, best)), _) if are(Core::Integer) => Some(key.cmp(&best)),
        (_, Some((key, best))) if are(Core::Float) => key.partial_cmp(&best),
        _ => None,
    };
    // SAFETY: the caller's promise.
    let order = unsafe {
        match numbers {
            _ if position == Value::fixnum(0) => sign,
            Some(order) => order as i32,
            None if are(Core::String) => sys::rb_str_cmp(key, best),
            None => Ec::current()
                .as_c_block(|| sys::rb_cmpint(sys::rb_funcallv(key, Id::named("<=>"), 1, &raw const best), key, best)),
        }
    };
    Value::boolean(order.signum() == sign)
}
