//! Hashing an Array, a Struct or a Data that is a key, without calling `hash` and without the VM's record of recursion.

use std::sync::LazyLock;

use super::{Replacement, links};
use vm::{Core, Ec, Id, Method, MethodBody, Value};

pub static ARRAY_KEYS: Replacement = Replacement::new("array-keys", LINKS, check);

links! {
    statics { rb_obj_hash }
    fn rb_ary_hash_values(count: usize, items: *const Value) -> Value;
    fn rb_struct_hash(record: Value) -> Value;
    fn obj_any_hash(key: Value) -> i64 = hash, in [
        rb_any_hash rb_hash ar_force_convert_table ar_insert ar_lookup ar_update rb_hash_stlike_delete
        rb_hash_stlike_lookup rb_hash_aref rb_hash_lookup2 rb_hash_has_key rb_hash_fetch
    ];
}

/// Each level is looked through once more for each level above it, so only a few are taken.
const DEPTH: usize = 3;
const LONGEST: usize = 32;

static HASH: LazyLock<Id> = LazyLock::new(|| Id::named("hash"));

fn hash_method(key: Value) -> Option<Method> {
    Some(Method::recall(key.class()?, *HASH)).filter(|method| method.is_basic())
}

/// Whether the VM hashes it by its id, and calls nothing.
fn is_hashed_by_id(key: Value) -> bool {
    hash_method(key).is_some_and(|method| runs(method, original::rb_obj_hash()))
}

fn runs(method: Method, address: usize) -> bool {
    matches!(method.body(), MethodBody::C(function) if function.address == address)
}

/// The function is static, so it is seen to take and to give what we think.
unsafe fn check() -> Result<(), String> {
    let key = Value::fixnum(7);
    // SAFETY: it calls no Ruby code for a key that is hashed by its id.
    let works =
        is_hashed_by_id(key) && Some(unsafe { original::obj_any_hash(key) } as u64) == key.code().map(|it| it.bits());
    if works { Ok(()) } else { Err("Integer#hash".into()) }
}

/// Whether it does not hold itself, and is hashed without Ruby code.
fn is_plain(item: Value, depth: usize) -> bool {
    match item.as_array() {
        Some(_) => depth > 1 && is_plain_array(item, depth - 1),
        None => !item.is_heap() || item.is_symbol() || item.byte_count().is_some() || is_hashed_by_id(item),
    }
}

fn is_plain_array(key: Value, depth: usize) -> bool {
    let is_arrays =
        |method: Method| method.owner() == Some(Core::Array.class()) && matches!(method.body(), MethodBody::C(_));
    key.as_array().is_some_and(|array| {
        key.class() == Some(Core::Array.class())
            && array.length() <= LONGEST
            && hash_method(key).is_some_and(is_arrays)
            && array.items().all(|item| is_plain(item, depth))
    })
}

/// The hash of its class goes into its own.
fn is_plain_record(key: Value) -> bool {
    key.members().is_some_and(|mut members| {
        hash_method(key).is_some_and(|method| runs(method, link::rb_struct_hash.symbol.address()))
            && is_hashed_by_id(key.real_class().value())
            && members.all(|member| is_plain(member, DEPTH))
    })
}

unsafe extern "C" fn hash(key: Value) -> i64 {
    let is_unseen = || Ec::of_sole_ractor().is_some_and(|ec| !ec.has_hooks()) && vm::is_outside_guarded_call(*HASH);
    if key.members().is_some() && is_unseen() && is_plain_record(key) {
        // SAFETY: it is what the method would be called on.
        return unsafe { original::rb_struct_hash(key) }.as_fixnum().unwrap_or(0);
    }
    let Some(array) = key.as_array().filter(|_| is_unseen() && is_plain_array(key, DEPTH)) else {
        // SAFETY: it is the VM's own argument.
        return unsafe { original::obj_any_hash(key) };
    };
    // Giving an item its id may collect garbage. The collector sees this copy, and so leaves the items where they are.
    let mut items = [Value::NIL; LONGEST];
    items.iter_mut().zip(array.items()).for_each(|(place, item)| *place = item);
    // SAFETY: there are that many.
    unsafe { original::rb_ary_hash_values(array.length(), items.as_ptr()) }.as_fixnum().unwrap_or(0)
}
