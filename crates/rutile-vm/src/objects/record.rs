//! Structs, Ranges and instances of `Data`, which keep their members in a row.

use crate::abi::*;
use crate::handles::{Class, Record, Value};
use crate::sys;

impl Value {
    /// The members of a Struct, a Data or a Range, if it keeps them in its slot.
    #[inline]
    pub fn members(self) -> Option<impl ExactSizeIterator<Item = Value>> {
        let flags = self.is(BuiltinType::STRUCT).then(|| self.flags())?;
        let count = ((flags & STRUCT_EMBEDDED) >> STRUCT_EMBEDDED.trailing_zeros()) as usize;
        let first = move || (self.start() + STRUCT_EMBEDDED_ITEMS.offset as usize) as *const Value;
        // SAFETY: it has that many.
        (count > 0).then(|| (0..count).map(move |index| unsafe { first().add(index).read() }))
    }

    /// # Safety
    /// It must be a Struct or a Data that has such a member.
    #[inline]
    pub(crate) unsafe fn member(self, index: usize) -> Value {
        let inside = (self.start() + STRUCT_EMBEDDED_ITEMS.offset as usize) as *const Value;
        let outside = (self.start() + STRUCT_HEAP_ITEMS.offset as usize) as *const *const Value;
        // SAFETY: the caller's promise.
        unsafe { if self.flags() & STRUCT_EMBEDDED != 0 { inside } else { outside.read() }.add(index).read() }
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
        self.allocator() == Some(sys::symbol::struct_alloc.address())
    }
}
