//! Regexp literals with interpolation. Each evaluation makes a new Regexp, but most make the same few again and again, and
//! copying one costs a fraction of compiling it.
//!
//! Compiling can warn, so only a Regexp that has an automaton is copied: `pattern` refuses whatever makes the VM warn.

use std::hash::{Hash, Hasher};
use std::sync::Mutex;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use super::regexps::{self, AutomatonId};
use crate::stats::{self, Path};
use crate::vm::{self, Memo, Value, sys};

const LIMIT: usize = 256;
/// `i`, `x` and `m`. The other options are about encodings.
const PLAIN_OPTIONS: i32 = 7;

struct Original {
    /// Where one part ends matters, since each is checked on its own.
    parts: Box<[Box<[u8]>]>,
    options: i32,
    /// `None` if it must be compiled each time.
    regexp: Option<(Value, AutomatonId)>,
}

/// By `digest`. It is never held while the VM is called, and not used once there are Ractors.
static ORIGINALS: Mutex<FxHashMap<u64, Original>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// # Safety
/// The collector must be marking its roots.
pub unsafe fn mark() {
    let Ok(originals) = ORIGINALS.lock() else { return };
    // SAFETY: the caller's promise; each has been marked ever since it was stored.
    originals
        .values()
        .filter_map(|original| original.regexp)
        .for_each(|(regexp, _)| unsafe { sys::rb_gc_mark(regexp) });
}

/// `None` unless the Regexp depends on nothing but these bytes and options.
fn digest(parts: &[Value], options: i32) -> Option<u64> {
    (options & !PLAIN_OPTIONS == 0 && !vm::is_multi_ractor()).then_some(())?;
    let mut hasher = FxHasher::with_seed(options as usize);
    for part in parts {
        part.as_text().filter(|text| text.is_ascii() && part.is_plain_string())?.bytes().hash(&mut hasher);
    }
    Some(hasher.finish())
}

fn find(digest: u64, parts: &[Value], options: i32) -> Option<(Value, AutomatonId)> {
    let originals = ORIGINALS.lock().ok()?;
    let original = originals.get(&digest).filter(|it| it.options == options && it.parts.len() == parts.len())?;
    let is_same = |(part, bytes): (&Value, &Box<[u8]>)| part.as_text().is_some_and(|text| *text.bytes() == **bytes);
    original.regexp.filter(|_| parts.iter().zip(&original.parts).all(is_same))
}

/// Keeps a Regexp once it has been made twice between collections.
fn consider(digest: u64, parts: &[Value], options: i32, regexp: Value) -> Option<()> {
    static SEEN: Memo<()> = Memo::empty();
    if SEEN.get([digest as usize, 0]).is_none() {
        SEEN.put([digest as usize, 0], (), &[regexp]);
        return None;
    }
    (!ORIGINALS.lock().ok()?.contains_key(&digest)).then_some(())?;
    let regexp = regexps::automaton_for(regexp).map(|automaton| (regexp, automaton));
    let parts = parts.iter().map(|part| Some(part.as_text()?.bytes().into())).collect::<Option<_>>()?;
    let mut originals = ORIGINALS.lock().ok()?;
    if originals.len() == LIMIT {
        originals.clear();
    }
    originals.insert(digest, Original { parts, options, regexp });
    regexp.map(|_| stats::count_path(Path::CopiedRegexp))
}

/// # Safety
/// There must be that many Strings at `first`. It may raise.
pub unsafe extern "C" fn make_regexp(count: usize, first: *const Value, options: i32) -> Value {
    // SAFETY: the caller's promise. An original is a Regexp that has been compiled.
    unsafe {
        let parts = std::slice::from_raw_parts(first, count);
        let before = digest(parts, options);
        if let Some((original, automaton)) = before.and_then(|digest| find(digest, parts, options)) {
            let copy = sys::rb_obj_freeze(sys::rb_reg_init_copy(sys::rb_reg_alloc(), original));
            regexps::note_automaton(copy, automaton);
            return copy;
        }
        let list = sys::rb_ary_tmp_new_from_values(Value::FALSE, count, first);
        let regexp = sys::rb_reg_new_ary(list, options);
        sys::rb_ary_clear(list);
        // A warning runs Ruby code, but then the Regexp has no automaton.
        before.and_then(|digest| consider(digest, parts, options, regexp));
        regexp
    }
}
