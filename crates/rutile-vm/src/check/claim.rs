//! What a check is made of. A *claim* is one number of the abi, which a check compares with what the VM shows.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::abi::{BasicOp, BuiltinType, CallFlags};
use crate::handles::{Field, Id, Value};
use crate::sys;

/// The error names the numbers that differ.
pub type CheckResult<T = ()> = Result<T, String>;

/// Whatever fits in a register.
pub trait Word: Copy {
    /// The width of the field that this is the offset of, or zero if it is no offset.
    const WIDTH: usize = 0;

    fn word(self) -> usize;
}

macro_rules! words {
    ($($($ty:ty),+ => |$it:ident| $word:expr;)*) => {$($(
        impl Word for $ty {
            fn word(self) -> usize {
                let $it = self;
                $word as usize
            }
        }
    )+)*};
}

words! {
    bool, u8, u32, i32, u64, i64, usize, BasicOp, *const u8, *const () => |it| it;
    BuiltinType, CallFlags => |it| it.0;
    Value, Id => |it| it.bits();
}

impl<R: Copy, T: Copy> Word for Field<R, T> {
    const WIDTH: usize = size_of::<T>();

    fn word(self) -> usize {
        self.offset as usize
    }
}

/// Most reads are from a few pages, which are remembered by their numbers.
fn is_mapped(address: usize) -> bool {
    static KNOWN: [AtomicUsize; 64] = [const { AtomicUsize::new(usize::MAX) }; 64];
    let size = sys::page_size();
    let (page, known) = (address / size, &KNOWN[address / size % KNOWN.len()]);
    if page == 0 || known.load(Relaxed) == page {
        return page != 0;
    }
    sys::is_mapped(&(address..address.saturating_add(1))).then(|| known.store(page, Relaxed)).is_some()
}

/// Reads a field of up to a word, at an address that may be no address at all.
pub fn peek(address: usize, width: usize) -> Option<usize> {
    let (mut word, width) = (0_usize, width.clamp(1, size_of::<usize>()));
    (is_mapped(address) && is_mapped(address.wrapping_add(width - 1))).then(|| {
        // SAFETY: the source is mapped, and `word` has room.
        unsafe { std::ptr::copy_nonoverlapping(address as *const u8, (&raw mut word).cast(), width) };
        word
    })
}

/// Reads a field whose offset has been checked. It is zero if `base` is no address.
pub fn read<F: Word>(base: usize, field: F) -> usize {
    peek(base.wrapping_add(field.word()), if F::WIDTH == 0 { size_of::<usize>() } else { F::WIDTH }).unwrap_or(0)
}

/// The kind of fault that `RUTILE_FAULT` plants in this number, if it plants one there.
fn planted_in(number: &str) -> Option<&'static str> {
    static FAULT: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("RUTILE_FAULT").ok());
    FAULT.as_deref()?.strip_prefix(number)?.strip_prefix('_')
}

#[derive(Clone, Copy)]
pub struct Claim {
    name: &'static str,
    pub value: usize,
    pub width: usize,
}

impl Claim {
    /// With the fault `NAME_up` or `NAME_down`, the claim is of the next field, flag or number instead.
    pub fn new(name: &'static str, mut value: usize, width: usize) -> Self {
        if cfg!(debug_assertions) {
            let is_flags = value == 2 || (value.trailing_zeros() >= 2 && value != 0);
            let (up, down) = match width.max(1) {
                _ if width == 0 && is_flags => (value << 1, value >> 1),
                step => (value.wrapping_add(step), value.checked_sub(step).unwrap_or_else(|| value + 2 * step)),
            };
            let planted = |kind| planted_in(name.split('[').next().unwrap_or(name)) == Some(kind);
            value = [("up", up), ("down", down)].into_iter().find(|it| planted(it.0)).map_or(value, |it| it.1);
        }
        Self { name, value, width }
    }

    pub fn of<N: Word>(name: &'static str, number: N) -> Self {
        Self::new(name, number.word(), N::WIDTH)
    }

    pub fn member<S, T>(name: &'static str, offset: usize, _: fn(&S) -> &T) -> Self {
        Self::new(name, offset, size_of::<T>())
    }

    pub fn passes(self, test: impl FnOnce(usize) -> bool) -> CheckResult {
        together([self], |[claim]| test(claim.value))
    }

    pub fn is(self, seen: impl Word) -> CheckResult {
        self.passes(|value| value == seen.word())
    }

    /// Claims flags, which all of `with` have, and none of `without`.
    pub fn marks(self, with: &[usize], without: &[usize]) -> CheckResult {
        self.passes(|flags| with.iter().all(|it| it & flags == flags) && without.iter().all(|it| it & flags == 0))
    }

    /// Reads the claimed field of the structure at `base`.
    pub fn read(self, base: usize) -> Option<usize> {
        peek(base.wrapping_add(self.value), self.width)
    }

    /// Returns what the field holds.
    pub fn leads(self, base: usize, test: impl FnOnce(usize) -> bool) -> CheckResult<usize> {
        self.read(base).filter(|&word| test(word)).ok_or_else(|| self.name.into())
    }

    /// The first offset at or near the claimed one that passes. Releases of one series add fields to the VM's structures.
    pub fn seek(self, test: impl Fn(usize) -> bool) -> CheckResult<usize> {
        let places = [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, 6, 7, 8].map(|words| self.value.wrapping_add_signed(8 * words));
        places.into_iter().find(|&place| test(place)).ok_or_else(|| self.name.into())
    }

    pub fn holds(self, base: usize, known: impl Word) -> CheckResult {
        self.leads(base, |word| word == known.word()).map(drop)
    }
}

/// Tests several numbers that the VM shows only together.
pub fn together<const N: usize>(claims: [Claim; N], test: impl FnOnce([Claim; N]) -> bool) -> CheckResult {
    if test(claims) { Ok(()) } else { Err(claims.map(|claim| claim.name).join(" or ")) }
}

/// A number of the abi, a member of one of its structures, or with `word` a plain number that is a word's offset.
macro_rules! claim {
    (word $offset:ident) => {
        Claim::new(stringify!($offset), $offset.word(), size_of::<usize>())
    };
    ($structure:ident . $member:ident) => {
        Claim::member(
            concat!(stringify!($structure), ".", stringify!($member)),
            std::mem::offset_of!($structure, $member),
            |it: &$structure| &it.$member,
        )
    };
    ($number:expr) => {
        Claim::of(stringify!($number), $number)
    };
}
pub(super) use claim;

/// A structure of our making, for one of the VM's functions to read or write.
pub struct Forgery([std::cell::Cell<usize>; Self::WORDS]);

impl Forgery {
    pub const WORDS: usize = 128;

    pub fn filled(word: usize) -> Self {
        Self(std::array::from_fn(|_| word.into()))
    }

    /// Each half word holds its own offset, so an accessor shows where it read.
    pub fn ruler() -> Self {
        Self(std::array::from_fn(|index| ((8 * index) | (8 * index + 4) << 32).into()))
    }

    /// The first words are those at `original`.
    pub fn copying(original: usize, words: usize) -> Self {
        let copy = Self::filled(0);
        copy.0[..words]
            .iter()
            .zip((0..).step_by(8))
            .for_each(|(word, offset): (_, usize)| word.set(read(original, offset)));
        copy
    }

    pub fn address(&self) -> usize {
        self.0.as_ptr().expose_provenance()
    }

    /// Writes a field, unless it is outside. Returns the forgery's address.
    pub fn put(&self, field: Claim, value: impl Word) -> usize {
        if field.value <= size_of::<Self>() - field.width {
            let bytes = value.word().to_le_bytes();
            // SAFETY: the field is inside, and cells can be written to.
            unsafe { bytes[..field.width].as_ptr().copy_to((self.address() + field.value) as *mut u8, field.width) };
        }
        self.address()
    }

    /// Sets the word at this index.
    pub fn set(&self, index: usize, value: impl Word) -> usize {
        self.0[index].set(value.word());
        self.address()
    }
}
