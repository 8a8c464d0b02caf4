//! One String from several.

use super::{Bytes, Coding, Draft};
use crate::handles::{RArray, Value};

/// The length and the coding of what some Strings would make.
#[derive(Clone, Copy)]
struct Extent {
    length: usize,
    coding: Coding,
}

impl Extent {
    #[inline(always)]
    fn starting_with(first: Value) -> Option<Self> {
        Some(Self { length: 0, coding: first.as_bytes()?.coding().all_ascii() })
    }

    /// The first part that is not ASCII decides the encoding. `None` if this one is broken, or disagrees.
    #[inline(always)]
    fn plus(self, part: Bytes) -> Option<Self> {
        let (length, coding) = (self.length + part.length(), part.scanned());
        if coding.is_ascii() {
            return Some(Self { length, ..self });
        }
        (coding.is_wider() && (self.coding.is_ascii() || self.coding == coding)).then_some(Self { length, coding })
    }
}

impl Value {
    /// What a literal with these parts gives. `None` where the VM has more to decide.
    #[inline]
    pub fn interpolation(parts: &[Value]) -> Option<Value> {
        let mut extent = Extent::starting_with(*parts.first()?)?;
        for part in parts {
            let part = part.as_bytes()?;
            extent = extent.plus(part)?;
            // Here US-ASCII gives way to any other encoding.
            if extent.coding == Coding::US_ASCII.all_ascii() {
                extent.coding = part.coding().all_ascii();
            }
        }
        let mut draft = Draft::new(extent.length, extent.coding);
        parts.iter().for_each(|&part| draft.push_string(Bytes(part)));
        Some(draft.finish())
    }
}

impl Bytes {
    /// What `+` gives. Like the VM, this scans the two only if their encodings differ.
    #[inline]
    pub fn plus(self, other: Self) -> Option<Value> {
        let extent = if self.0.has_encoding_of(other.0) {
            Extent { length: self.length() + other.length(), coding: self.coding().followed_by(other.coding()) }
        } else {
            Extent::starting_with(self.0)?.plus(self)?.plus(other)?
        };
        let mut draft = Draft::new(extent.length, extent.coding);
        draft.push_string(self);
        draft.push_string(other);
        Some(draft.finish())
    }
}

impl RArray {
    /// What `join` gives with this separator or nil, if the items are Strings and the VM would have no more to decide.
    pub fn joined(self, separator: Value) -> Option<Value> {
        if self.length() == 0 {
            return Some(Value::string(b"", Coding::US_ASCII.all_ascii()));
        }
        let separator = if separator == Value::NIL { None } else { Some(separator.as_bytes()?) };
        let separator = separator.filter(|separator| separator.length() > 0 && self.length() > 1);
        // SAFETY: the items are looked for again once the String has been made.
        let items = unsafe { self.as_slice() };
        let mut extent = Extent::starting_with(*items.first()?)?;
        extent = items.iter().try_fold(extent, |extent, item| extent.plus(item.as_bytes()?))?;
        if let Some(separator) = separator {
            let all = separator.length().checked_mul(items.len() - 1)?;
            extent = Extent { length: extent.length.checked_add(all)?, ..extent.plus(separator)? };
        }
        isize::try_from(extent.length).ok()?;
        let mut draft = Draft::new(extent.length, extent.coding);
        // SAFETY: copying does not call the VM.
        for (index, &item) in unsafe { self.as_slice() }.iter().enumerate() {
            if let Some(separator) = separator.filter(|_| index > 0) {
                draft.push_string(separator);
            }
            draft.push_string(Bytes(item));
        }
        Some(draft.finish())
    }
}
