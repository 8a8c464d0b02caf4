//! Hashing Strings, and finding them among the symbols and the deduplicated Strings.

use super::{Replacement, links};
use vm::{Interned, Value, hashing};

pub static INTERNING: Replacement = Replacement::new("interning", LINKS, check);

links! {
    statics { hash_salt }
    fn rb_str_hash(string: Value) -> u64 = hash;
    fn rb_concurrent_set_find_or_insert(set: Interned, key: Value, data: usize) -> Value = find_or_add;
}

unsafe fn check() -> Result<(), String> {
    if link::rb_concurrent_set_find_or_insert.symbol.exists {
        vm::check::interning::check()?;
    }
    // SAFETY: the variable has the salt of other keys, and then this. Any words will do, since the result is compared.
    let [_, key @ ..] = unsafe { (original::hash_salt() as *const [u64; 3]).read() };
    if hashing::adopt_string_key(key) { Ok(()) } else { Err("way of hashing a String".into()) }
}

unsafe extern "C" fn hash(string: Value) -> u64 {
    // SAFETY: it is the VM's own argument.
    string.string_hash().unwrap_or_else(|| unsafe { original::rb_str_hash(string) })
}

unsafe extern "C" fn find_or_add(set: Interned, key: Value, data: usize) -> Value {
    // SAFETY: these are the VM's own arguments, and the layout has been checked.
    unsafe {
        let found = if vm::is_multi_ractor() { None } else { set.find_or_add(key, data) };
        found.unwrap_or_else(|| original::rb_concurrent_set_find_or_insert(set, key, data))
    }
}
