//! The keywords of a call for which no code was made, and what its callee makes of them.

use crate::abi::*;
use crate::handles::{Iseq, KeywordTable, Record, Value};
use crate::sys;

/// A call that passes more, or a callee that takes more, is left to the VM.
const LIMIT: usize = 12;

/// Keywords that are not empty.
#[derive(Clone, Copy)]
pub enum PassedKeywords {
    /// The call info's list of names, and their values.
    Named(usize, *const Value),
    /// A Hash, and whether it was made for this call.
    Splatted(Value, bool),
}

/// Keys and values in turn.
struct KeywordPairs {
    items: [Value; 2 * LIMIT],
    length: usize,
}

impl KeywordPairs {
    const NONE: Self = Self { items: [Value::FALSE; 2 * LIMIT], length: 0 };

    fn push(&mut self, key: Value, value: Value) -> Option<()> {
        self.items.get_mut(self.length..self.length + 2)?.copy_from_slice(&[key, value]);
        self.length += 2;
        Some(())
    }

    unsafe fn to_hash(&self) -> Value {
        let hash = sys::rb_hash_new();
        // SAFETY: the keys are symbols, and the collector finds the items on the machine's stack.
        unsafe { sys::rb_hash_bulk_insert(self.length as i64, self.items.as_ptr(), hash) };
        hash
    }
}

impl PassedKeywords {
    /// `None` unless the keys are symbols, and a new Hash of them could not be told from a copy.
    unsafe fn read(self, pairs: &mut KeywordPairs) -> Option<()> {
        // SAFETY: the caller's promise is that these are a call's keywords.
        unsafe {
            match self {
                Self::Named(names, values) => (0..sys::rb_get_cikw_keyword_len(names)).try_for_each(|index| {
                    pairs.push(sys::rb_get_cikw_keywords_idx(names, index), values.add(index as usize).read())
                }),
                Self::Splatted(hash, _) => {
                    let mut all = hash.as_hash().filter(|_| hash.is_plain_small_hash())?.each_pair();
                    all.try_for_each(|[key, value]| key.is_symbol().then(|| pairs.push(key, value))?)
                }
            }
        }
    }
}

/// How a callee takes some keywords.
pub struct KeywordMatch {
    passed: PassedKeywords,
    flags: u32,
    /// The value for each of its keywords, or `undef`.
    pub values: [Value; LIMIT],
    /// The others, unless they are all of a splatted Hash.
    others: KeywordPairs,
}

impl KeywordMatch {
    /// Changes nothing, and gives `None` where the VM would raise or has ways of its own.
    ///
    /// # Safety
    /// The keywords must be those of a call.
    #[inline(always)]
    pub unsafe fn with<T>(passed: PassedKeywords, callee: Iseq, then: impl FnOnce(&Self) -> Option<T>) -> Option<T> {
        let flags = callee.body().get(BODY_PARAM_FLAGS);
        let mut found = Self { passed, flags, values: [Value::UNDEF; LIMIT], others: KeywordPairs::NONE };
        // If such a Hash ends a splat, which of the parameters it lands in decides whether the VM copies it.
        let may_be_kept = found.is_positional()
            && flags & PARAM_REST != 0
            && matches!(passed, PassedKeywords::Splatted(hash, _) if hash.is_marked_as_keywords());
        (flags & PARAM_REFUSES_KEYWORDS == 0 && !may_be_kept).then_some(())?;
        if flags & PARAM_KEYWORDS != 0 || matches!(passed, PassedKeywords::Named(..)) {
            // SAFETY: the caller's promise.
            unsafe { passed.read(&mut found.others) }?;
        }
        if flags & PARAM_KEYWORDS != 0 {
            found.take(callee.body().get(BODY_KEYWORDS))?;
        }
        then(&found)
    }

    fn take(&mut self, keywords: KeywordTable) -> Option<()> {
        let (count, required) = (keywords.get(KEYWORD_COUNT) as usize, keywords.get(KEYWORD_REQUIRED) as usize);
        // SAFETY: there is a name for each keyword.
        let names = unsafe { std::slice::from_raw_parts(keywords.get(KEYWORD_NAMES), count) };
        let values = self.values.get_mut(..count)?;
        for index in (0..std::mem::take(&mut self.others.length)).step_by(2) {
            let (key, value) = (self.others.items[index], self.others.items[index + 1]);
            match key.as_id().and_then(|key| names.iter().position(|&name| name == key)) {
                Some(place) => (std::mem::replace(&mut values[place], value) == Value::UNDEF).then_some(())?,
                None => self.others.push(key, value)?,
            }
        }
        let has_room = self.others.length == 0 || self.flags & PARAM_KEYWORD_REST != 0;
        (has_room && !values[..required].contains(&Value::UNDEF)).then_some(())
    }

    /// Whether the callee takes no keywords, and so gets a Hash as its last positional argument.
    pub fn is_positional(&self) -> bool {
        self.flags & (PARAM_KEYWORDS | PARAM_KEYWORD_REST) == 0
    }

    /// The Hash of those that no parameter names, or nil if the callee has no place for it.
    ///
    /// # Safety
    /// The call must be about to be made.
    pub unsafe fn gather(&self) -> Value {
        let names_some = self.flags & PARAM_KEYWORDS != 0;
        // SAFETY: the caller's promise.
        let hash = unsafe {
            match self.passed {
                _ if names_some && self.flags & PARAM_KEYWORD_REST == 0 => return Value::NIL,
                PassedKeywords::Splatted(hash, true) if !names_some => hash,
                PassedKeywords::Splatted(hash, false) if !names_some => sys::rb_hash_dup(hash),
                _ => self.others.to_hash(),
            }
        };
        if self.flags & PARAM_RUBY2_KEYWORDS != 0 {
            hash.set(OBJECT_FLAGS, hash.flags() | HASH_IS_KEYWORDS);
        }
        hash
    }
}
