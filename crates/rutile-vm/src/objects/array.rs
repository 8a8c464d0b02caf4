//! Arrays. Their items move whenever Ruby code or the collector runs, so the safe methods look for them anew each time.

use super::Blank;
use crate::abi::*;
use crate::collector::Heap;
use crate::handles::{RArray, Record, Value};
use crate::{sys, version};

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
    /// A new Array that has room for `capacity` items in its slot, and starts with those of `parts`. `None` if there is no
    /// such slot to be had without the collector, which then also has no need to hear of the items.
    ///
    /// # Safety
    /// The VM's lock must be held, and there must be no more items than that.
    #[inline(always)]
    pub unsafe fn in_free_slot<const N: usize>(capacity: usize, parts: [&[Value]; N]) -> Option<Value> {
        let length = parts.iter().map(|part| part.len()).sum();
        let Blank { class, size_class, .. } = Blank::array(capacity.min(LARGEST_SLOT))?;
        let flags = Blank::array_flags(length);
        // SAFETY: the caller's promise. Most have few items, and volatile stores keep the loop plain.
        unsafe {
            let array = Heap::take_slot(class.open().value(), flags, 0, slot_size(size_class))?;
            version::clear_slot(array);
            let mut to = (array.start() + ARRAY_EMBEDDED_ITEMS.offset as usize) as *mut Value;
            for part in parts {
                for &item in part {
                    to.write_volatile(item);
                    to = to.add(1);
                }
            }
            Some(array)
        }
    }

    /// Does nothing, and returns false, if the Array is frozen, shares its items, or has no room for another.
    #[inline(always)]
    pub fn push_in_place(self, item: Value) -> bool {
        const fn room(slot_size: usize) -> usize {
            (slot_size - ARRAY_EMBEDDED_ITEMS.offset as usize) / WORD as usize
        }
        let (Self(array), flags, length) = (self, self.0.flags(), self.length());
        if flags & (FROZEN | ARRAY_SHARED) != 0 {
            return false;
        }
        let items = if flags & ARRAY_EMBEDDED != 0 {
            // SAFETY: it is a heap object.
            if length >= room(SLOT_SIZE) && length >= room(unsafe { sys::rb_gc_obj_slot_size(array) }) {
                return false;
            }
            array.set(OBJECT_FLAGS, flags + (1 << ARRAY_EMBEDDED_LENGTH_SHIFT));
            array.start() + ARRAY_EMBEDDED_ITEMS.offset as usize
        } else {
            if length >= array.get(ARRAY_HEAP_CAPACITY) {
                return false;
            }
            array.set(ARRAY_HEAP_LENGTH, length as i64 + 1);
            array.get(ARRAY_HEAP_ITEMS)
        };
        // SAFETY: it has room there.
        unsafe { (items as *mut Value).add(length).write(item) };
        array.note_reference(item);
        true
    }

    /// # Safety
    /// It raises if the Array is frozen, or if memory runs out.
    #[inline(always)]
    pub unsafe fn push(self, item: Value) {
        if !self.push_in_place(item) {
            // SAFETY: the caller's promise.
            unsafe { sys::rb_ary_push(self.0, item) };
        }
    }

    /// Does nothing, and returns false, unless the Array may be written to and has or can push an item at that index.
    #[inline(always)]
    pub fn store_in_place(self, index: usize, item: Value) -> bool {
        // SAFETY: the slice is done with at once.
        let items = unsafe { self.as_slice() };
        if index >= items.len() || self.0.flags() & (FROZEN | ARRAY_SHARED) != 0 {
            return index == items.len() && self.push_in_place(item);
        }
        // SAFETY: the item is the Array's own.
        unsafe { self.first_item().add(index).write(item) };
        self.0.note_reference(item);
        true
    }

    /// A new Array of `count` items from index `first` on.
    ///
    /// # Safety
    /// It must have those. This may collect or raise a NoMemoryError.
    #[inline]
    pub unsafe fn stretch(self, first: usize, count: usize) -> Value {
        // SAFETY: the caller's promise. Taking a free slot runs nothing.
        unsafe {
            Self::in_free_slot(count, [&self.as_slice()[first..first + count]]).unwrap_or_else(|| {
                let copy = sys::rb_ary_new_capa(count);
                (first..first + count).filter_map(|index| self.get(index)).for_each(|item| RArray(copy).push(item));
                copy
            })
        }
    }

    /// Puts another's items in the place of as many. Does nothing, and returns false, unless the Array may be written to
    /// and has those.
    #[inline]
    pub fn overwrite(self, first: usize, source: Self) -> bool {
        let count = source.length();
        if self.0.flags() & (FROZEN | ARRAY_SHARED) != 0 || count == 0 || first + count > self.length() {
            return false;
        }
        // SAFETY: the items are the Array's own, and it has that many.
        let items = unsafe { std::slice::from_raw_parts_mut(self.first_item().add(first), count) };
        // With the same length, an Array can only overwrite each of its items with itself.
        if source.0 != self.0 {
            // SAFETY: they are another Array's, and the barrier moves nothing.
            for (place, &item) in items.iter_mut().zip(unsafe { source.as_slice() }) {
                *place = item;
                self.0.note_reference(item);
            }
        }
        true
    }

    #[inline(always)]
    fn first_item(self) -> *mut Value {
        let is_embedded = self.0.flags() & ARRAY_EMBEDDED != 0;
        (if is_embedded { self.0.start() + ARRAY_EMBEDDED_ITEMS.offset as usize } else { self.0.get(ARRAY_HEAP_ITEMS) })
            as _
    }

    /// Whether it has neither instance variables nor an id.
    #[inline]
    pub fn is_bare(self) -> bool {
        self.0.get(OBJECT_SHAPE) & !SHAPE_OF_FROZEN == 0
    }

    pub fn value(self) -> Value {
        self.0
    }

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
