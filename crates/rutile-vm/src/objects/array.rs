//! Arrays. Their items move whenever Ruby code or the collector runs, so the safe methods look for them anew each time.

use crate::abi::*;
use crate::handles::{RArray, Record, Value};
use crate::sys;

impl Value {
    #[inline]
    pub fn as_array(self) -> Option<RArray> {
        self.is(BuiltinType::ARRAY).then_some(RArray(self))
    }

    /// A new Array of these.
    pub fn array(items: impl IntoIterator<Item = Value>) -> Self {
        // SAFETY: a new Array takes any value.
        items.into_iter().fold(sys::rb_ary_new_capa(0), |array, item| unsafe { sys::rb_ary_push(array, item) })
    }
}

impl RArray {
    /// # Safety
    /// The slice must not be used once the Array has changed or the collector has run.
    #[inline]
    pub unsafe fn as_slice(&self) -> &[Value] {
        let Self(array) = self;
        let (start, length) = if array.flags() & ARRAY_EMBEDDED != 0 {
            let length = (array.flags() >> ARRAY_EMBEDDED_LENGTH_SHIFT) & ARRAY_EMBEDDED_LENGTH_MASK;
            (array.start() + ARRAY_EMBEDDED_ITEMS.offset as usize, length as usize)
        } else {
            (array.get(ARRAY_HEAP_ITEMS), array.get(ARRAY_HEAP_LENGTH) as usize)
        };
        // SAFETY: an Array holds `length` values at `start`, which is null only if there are none.
        if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start as *const Value, length) } }
    }

    #[inline]
    pub fn length(self) -> usize {
        // SAFETY: the slice is done with at once.
        unsafe { self.as_slice() }.len()
    }

    #[inline]
    pub fn get(self, index: usize) -> Option<Value> {
        // SAFETY: the slice is done with at once.
        unsafe { self.as_slice() }.get(index).copied()
    }

    /// The iterator goes on as `Array#each` does if the Array changes meanwhile.
    pub fn items(self) -> impl Iterator<Item = Value> {
        (0..).map_while(move |index| self.get(index))
    }

    #[inline]
    pub fn has_truthy_item(self) -> bool {
        // SAFETY: the search does not call the VM.
        unsafe { self.as_slice() }.iter().any(|item| item.is_truthy())
    }
}
