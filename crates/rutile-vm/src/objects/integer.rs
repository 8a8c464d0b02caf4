//! Integers of any size, as machine words.

use crate::abi::Core;
use crate::handles::Value;
use crate::sys;

/// Flags of `rb_integer_pack`, from Ruby's public headers: the least word first, in the machine's order of bytes.
const LEAST_FIRST_AND_NATIVE: i32 = 0x02 | 0x40;
const TWOS_COMPLEMENT: i32 = 0x80;

impl Value {
    /// A word of an Integer, and its sign. That is doubled if the word does not hold it. Anything else gives zeros.
    fn pack(self, flags: i32) -> (u64, i32) {
        let mut word = 0;
        let is_integer = self.class() == Some(Core::Integer.class());
        // SAFETY: for an Integer it only writes that one word.
        let sign = is_integer.then(|| unsafe { sys::rb_integer_pack(self, &raw mut word, 1, 8, 0, flags) });
        (word, sign.unwrap_or(0))
    }

    /// The low 64 bits of an Integer.
    pub fn low_bits(self) -> i64 {
        self.pack(LEAST_FIRST_AND_NATIVE | TWOS_COMPLEMENT).0 as i64
    }

    /// An Integer that is not negative and fits 64 bits.
    pub fn as_unsigned(self) -> Option<u64> {
        let (word, sign) = self.pack(LEAST_FIRST_AND_NATIVE);
        (sign == 1 || self == Self::fixnum(0)).then_some(word)
    }
}
