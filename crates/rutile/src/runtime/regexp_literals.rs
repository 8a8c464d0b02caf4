//! Regexp literals with interpolation. Each evaluation makes a new Regexp, but most make the same few again and again,
//! and copying one costs a fraction of compiling it.
//!
//! Compiling can warn, so only a Regexp that `regexp::is_plain` vouches for is copied.

use std::hash::{Hash, Hasher};
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use super::replacements::regexps;
use crate::observe::stats::{self, Path};
use crate::regexp::{is_plain, patience};
use vm::abi::{REGEXP_PLAIN_OPTIONS, STRING_ENCODING};
use vm::{Marker, Value, sys};

const LIMIT: usize = 256;
/// A longer source is not kept.
const LENGTH_LIMIT: usize = 4096;
/// Keeping one costs about as much as compiling it once more, so it must have been made this often.
const MAKINGS_AWAITED: u16 = 16;
/// How many copies are made before the original is given native code, which later copies inherit.
const COPIES_AWAITED: u16 = 200;

/// Each part's escapes are checked on their own, in its own encoding.
struct Part {
    bytes: Box<[u8]>,
    encoding: u32,
}

impl Part {
    fn of(string: Value) -> Option<Self> {
        Some(Self { bytes: string.as_text()?.bytes().copied(), encoding: string.flags() & STRING_ENCODING })
    }

    fn is(&self, string: Value) -> bool {
        string.as_text().is_some_and(|text| text.bytes().equals(&self.bytes))
            && string.flags() & STRING_ENCODING == self.encoding
    }
}

struct Original {
    parts: Box<[Part]>,
    options: i32,
    /// The program is never given it, since a match compiles a Regexp again for the encoding of the text.
    regexp: Value,
    copies: u16,
}

/// By `digest`, with `None` for what must be compiled each time. It is never held while the VM makes an object, and not
/// used once there are Ractors.
static ORIGINALS: Mutex<FxHashMap<u64, Option<Original>>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

pub fn mark(marker: &Marker) {
    let Ok(originals) = ORIGINALS.lock() else { return };
    originals.values().flatten().for_each(|original| marker.pin(original.regexp));
}

/// `None` unless the Regexp is short, and depends on nothing but these parts and options.
fn digest(parts: &[Value], options: i32) -> Option<u64> {
    (options & !REGEXP_PLAIN_OPTIONS == 0 && !vm::is_multi_ractor()).then_some(())?;
    (parts.iter().filter_map(|part| part.byte_count()).sum::<usize>() <= LENGTH_LIMIT).then_some(())?;
    let mut hasher = FxHasher::with_seed(options as usize);
    for part in parts {
        let bytes = part.as_text().filter(|text| text.is_ascii() && part.is_plain_string())?.bytes();
        // SAFETY: hashing does not call the VM.
        unsafe { bytes.as_slice() }.hash(&mut hasher);
        (part.flags() & STRING_ENCODING).hash(&mut hasher);
    }
    Some(hasher.finish())
}

fn find(digest: u64, parts: &[Value], options: i32) -> Option<Value> {
    let mut originals = ORIGINALS.lock().ok()?;
    let original =
        originals.get_mut(&digest)?.as_mut().filter(|it| it.options == options && it.parts.len() == parts.len())?;
    original.parts.iter().zip(parts).all(|(kept, &part)| kept.is(part)).then_some(())?;
    original.copies += 1;
    if original.copies >= patience(COPIES_AWAITED) {
        original.copies = 0;
        regexps::compile_now(original.regexp);
    }
    Some(original.regexp)
}

/// # Safety
/// The original must be a Regexp that has been compiled. Copying it may raise.
unsafe fn copy_of(regexp: Value) -> Value {
    // SAFETY: the caller's promise.
    sys::rb_obj_freeze(unsafe { sys::rb_reg_init_copy(sys::rb_reg_alloc(), regexp) })
}

/// Counts one making. A slot has a digest's upper bits and its count, and the next digest to want the slot takes it.
fn is_due(digest: u64) -> bool {
    static MADE: [AtomicU32; 1024] = [const { AtomicU32::new(0) }; 1024];
    let (slot, tag) = (&MADE[digest as usize % MADE.len()], (digest >> 48) as u32);
    let before = slot.load(Relaxed);
    let made = if before >> 16 == tag { before as u16 } else { 0 };
    let is_due = made >= patience(MAKINGS_AWAITED);
    slot.store(tag << 16 | if is_due { 0 } else { u32::from(made) + 1 }, Relaxed);
    is_due
}

/// Keeps a copy of a Regexp once it has been made often enough.
///
/// # Safety
/// As for `copy_of`.
unsafe fn consider(digest: u64, parts: &[Value], options: i32, regexp: Value) -> Option<()> {
    (is_due(digest) && !ORIGINALS.lock().ok()?.contains_key(&digest)).then_some(())?;
    let original =
        regexp.regexp_source().filter(|(source, options)| is_plain(source, *options)).map(drop).and_then(|()| {
            // SAFETY: the caller's promise; nothing is owned yet.
            let regexp = unsafe { copy_of(regexp) };
            let parts = parts.iter().copied().map(Part::of).collect::<Option<_>>()?;
            stats::count_path(Path::CopiedRegexp);
            Some(Original { parts, options, regexp, copies: 0 })
        });
    let mut originals = ORIGINALS.lock().ok()?;
    if originals.len() == LIMIT {
        originals.clear();
    }
    originals.insert(digest, original);
    Some(())
}

/// # Safety
/// There must be that many Strings at `first`. It may raise.
pub unsafe extern "C" fn make_regexp(count: usize, first: *const Value, options: i32) -> Value {
    // SAFETY: the caller's promise. An original is a Regexp that has been compiled.
    unsafe {
        let parts = std::slice::from_raw_parts(first, count);
        let before = digest(parts, options);
        if let Some(original) = before.and_then(|digest| find(digest, parts, options)) {
            return copy_of(original);
        }
        let list = sys::rb_ary_tmp_new_from_values(Value::FALSE, count, first);
        let regexp = sys::rb_reg_new_ary(list, options);
        sys::rb_ary_clear(list);
        // A warning runs Ruby code, but then the Regexp is not kept.
        before.and_then(|digest| consider(digest, parts, options, regexp));
        regexp
    }
}
