//! The hash of a String, which is SipHash-1-3 (by Aumasson and Bernstein) of its bytes under the process's key.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::hashing::{SEEDS, folded_product};
use crate::abi::*;
use crate::handles::{Record, Value};
use crate::state::is_multi_ractor;
use crate::sys;

/// Has Strings hashed here with this key, if that gives what the VM gives. Says whether it does.
pub fn adopt_string_key(key: [u64; 2]) -> bool {
    SEEDS.string_key.iter().zip(key).for_each(|(place, half)| place.store(half, Relaxed));
    let text = "caf\u{e9} au lait, and then another";
    let agrees = |(start, end)| {
        // SAFETY: the bytes are copied into a String, which is hashed without calling Ruby.
        unsafe {
            let string = sys::rb_utf8_str_new(text.as_ptr().add(start), end - start);
            string.compute_hash() == sys::rb_str_hash(string)
        }
    };
    let is_right = [(0, 0), (0, 3), (0, 5), (5, 13), (5, text.len()), (0, text.len())].into_iter().all(agrees);
    SEEDS.has_string_key.store(is_right, Relaxed);
    is_right
}

/// The hash's state. A library's hasher takes its input as a stream, and for a short String spends longer on that than on
/// hashing.
struct Sip([u64; 4]);

impl Sip {
    #[inline(always)]
    fn new([low, high]: [u64; 2]) -> Self {
        let words = [b"somepseu", b"dorandom", b"lygenera", b"tedbytes"].map(|text| u64::from_be_bytes(*text));
        Self([words[0] ^ low, words[1] ^ high, words[2] ^ low, words[3] ^ high])
    }

    #[inline(always)]
    fn round(&mut self) {
        let half = |[a, b, c, d]: [u64; 4], first, second| {
            let (a, c) = (a.wrapping_add(b), c.wrapping_add(d));
            [c, b.rotate_left(first) ^ a, a.rotate_left(32), d.rotate_left(second) ^ c]
        };
        self.0 = half(half(self.0, 13, 16), 17, 21);
    }

    #[inline(always)]
    fn absorb(&mut self, word: u64) {
        self.0[3] ^= word;
        self.round();
        self.0[0] ^= word;
    }

    #[inline(always)]
    fn finish(mut self) -> u64 {
        self.0[2] ^= 0xff;
        (0..3).for_each(|_| self.round());
        self.0.into_iter().fold(0, |all, word| all ^ word)
    }
}

/// Three words that between them cover the bytes of a short String, if its length is known.
type Cover = [u64; 3];

/// The hash of a short ASCII String that was met lately, or zero.
#[repr(align(32))]
struct Recent {
    cover: [AtomicU64; 3],
    hash: AtomicU64,
}

static RECENT: [Recent; 256] =
    [const { Recent { cover: [const { AtomicU64::new(0) }; 3], hash: AtomicU64::new(0) } }; 256];

impl Recent {
    /// Strings with one cover and different lengths never get the same place.
    #[inline(always)]
    fn place(cover: Cover, length: usize) -> &'static Self {
        let mixed = folded_product(cover[0].rotate_left(29) ^ cover[2], WORD_HASH_FACTOR) as usize;
        &RECENT[mixed.wrapping_add(length) % RECENT.len()]
    }
}

impl Value {
    /// What `rb_str_hash` gives, for a String in a built-in encoding, once the key has been adopted.
    #[inline(always)]
    pub fn string_hash(self) -> Option<u64> {
        let length = self.as_bytes()?.length();
        let flags = self.get(OBJECT_FLAGS);
        if flags & STRING_HASHED != 0 {
            // SAFETY: the flag says that it is there, and these encodings have a terminator of one byte.
            return Some(unsafe { self.first_byte().add(length + 1).cast::<u64>().read_unaligned() });
        }
        SEEDS.has_string_key.load(Relaxed).then_some(())?;
        if length > size_of::<Cover>() || !self.has_last_word() || is_multi_ractor() {
            return Some(self.compute_hash());
        }
        let last = length as isize - 8;
        // SAFETY: each word lies between the last one and the start of the bytes.
        let cover = unsafe { [self.word_at(last.min(0)), self.word_at(last.min(last >> 1)), self.word_at(last)] };
        let recent = Recent::place(cover, length);
        let differences =
            cover.iter().zip(&recent.cover).fold(0, |all, (word, known)| all | word ^ known.load(Relaxed));
        Some(match recent.hash.load(Relaxed) {
            hash @ 1.. if differences == 0 => {
                self.note_ascii();
                hash
            }
            _ => self.hash_into(recent, cover[0], cover[1], cover[2]),
        })
    }

    /// No built-in encoding changes the hash of ASCII.
    #[inline(never)]
    fn hash_into(self, recent: &Recent, first: u64, middle: u64, last: u64) -> u64 {
        let hash = self.compute_hash();
        if (first | middle | last).to_ne_bytes().is_ascii() {
            recent.cover.iter().zip([first, middle, last]).for_each(|(place, word)| place.store(word, Relaxed));
            recent.hash.store(hash, Relaxed);
        }
        hash
    }

    /// Whether the eight bytes up to a String's end can be read. What comes before those inside it is its length.
    #[inline(always)]
    fn has_last_word(self) -> bool {
        self.get(OBJECT_FLAGS) & STRING_ON_HEAP == 0 || self.get(STRING_LENGTH) >= 8
    }

    #[inline(always)]
    unsafe fn word_at(self, offset: isize) -> u64 {
        // SAFETY: the caller knows that it can be read.
        u64::from_le(unsafe { self.first_byte().offset(offset).cast::<u64>().read_unaligned() })
    }

    /// The encoding counts too, unless the String is binary or all ASCII. One pass hashes it and finds that out.
    #[inline(never)]
    fn compute_hash(self) -> u64 {
        // SAFETY: a String holds that many bytes, and they are done with before the VM is called.
        let bytes = unsafe { std::slice::from_raw_parts(self.first_byte(), self.get(STRING_LENGTH) as usize) };
        let tail = match self.has_last_word() {
            // SAFETY: that has just been tested.
            true => (unsafe { self.word_at(bytes.len() as isize - 8) }) >> 1 >> (63 - bytes.len() % 8 * 8),
            false => bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let (mut sip, mut all_bits) = (Sip::new([0, 1].map(|half| SEEDS.string_key[half].load(Relaxed))), tail);
        for word in bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)) {
            all_bits |= word;
            sip.absorb(word);
        }
        sip.absorb(tail | (bytes.len() as u64) << 56);
        let (hash, encoding) = (sip.finish(), (self.get(OBJECT_FLAGS) & STRING_ENCODING) >> STRING_ENCODING_SHIFT);
        if encoding == 0 || all_bits.to_ne_bytes().is_ascii() {
            self.note_ascii();
            return hash;
        }
        // SAFETY: it is a String in a built-in encoding.
        unsafe { sys::rb_enc_str_coderange(self) };
        sys::rb_st_hash_end(sys::rb_st_hash_uint32(hash, encoding))
    }

    /// Hashing leaves the code range of a String known, unless it is binary or empty.
    #[inline(always)]
    fn note_ascii(self) {
        let flags = self.get(OBJECT_FLAGS);
        if flags & STRING_CODE_RANGE == 0 && flags & STRING_ENCODING != 0 && self.get(STRING_LENGTH) != 0 {
            self.set(OBJECT_FLAGS, flags | STRING_ASCII);
        }
    }
}
