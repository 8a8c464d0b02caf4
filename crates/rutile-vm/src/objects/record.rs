//! Ranges, and instances of `Data`. Like a Struct, each keeps its members in a row.

use crate::abi::*;
use crate::handles::{Class, Record, Value};
use crate::sys;

impl Value {
    /// The ends of a Range that can no longer change, and whether the second is left out.
    pub fn range_members(self) -> Option<[Value; 3]> {
        let is_settled = self.class() == Some(Core::Range.class()) && self.flags() & FROZEN != 0;
        let members = (self.start() + STRUCT_EMBEDDED_ITEMS.offset as usize) as *const [Value; 3];
        // SAFETY: a Range has three members.
        (is_settled && self.flags() & STRUCT_EMBEDDED != 0).then(|| unsafe { members.read() })
    }
}

impl Class {
    /// The names of the members of a class that `Data.define` or `Struct.new` has made, as symbols.
    pub fn member_names(self) -> Vec<Value> {
        // SAFETY: only such a class has that allocator, and so its members.
        let names = self.makes_records().then(|| unsafe { sys::rb_struct_s_members(self) });
        names.and_then(Value::as_array).map_or_else(Vec::new, |names| names.items().collect())
    }

    pub(super) fn makes_records(self) -> bool {
        sys::rb_zjit_class_initialized_p(self)
            && self.attached().is_none()
            // SAFETY: it needs an initialized class that is no singleton.
            && unsafe { sys::rb_get_alloc_func(self.value()) } == sys::symbol::struct_alloc.address()
    }
}
