//! `Array#pack`, for fixnums and the directives that lay integers out.

use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try};
use crate::runtime::helper::{Helper, helper};
use ir::{Type, Val};
use vm::{Coding, Draft, RArray, Value};

pub const ROWS: &[Row] = &[inline("pack", 1, |b, array, format| pack(b, array, format[0]))];

fn pack(b: &mut Builder, array: Val, format: Val) -> Try<Val> {
    b.insist(format, Type::STRING)?;
    b.bet_unwatched()?;
    b.try_leaf(PACK, [array, format])
}

const PACK: Helper<2> = helper!(pack_fixnums / 2, Allocates, ANY);

/// The VM takes a format with a larger count.
const COUNT_LIMIT: usize = 1 << 24;

/// Gives `undef` for any other item or directive, and wherever the method would raise.
extern "C" fn pack_fixnums(array: RArray, format: Value) -> Value {
    let Some(format) = format.as_bytes().filter(|format| format.length() > 0) else { return Value::UNDEF };
    // SAFETY: laying out calls nothing. The slices are looked for again once the String has been made.
    unsafe {
        let Some(length) = lay_out(format.as_slice(), array.as_slice(), &mut []) else { return Value::UNDEF };
        let mut draft = Draft::new(length, Coding::BINARY);
        lay_out(format.as_slice(), array.as_slice(), draft.zeroed(length));
        draft.finish()
    }
}

/// Writes as much of the result as there is room for, and returns its length.
#[inline(always)]
fn lay_out(mut format: &[u8], mut items: &[Value], bytes: &mut [u8]) -> Option<usize> {
    let mut at = 0usize;
    while let Some(&directive) = format.split_off_first() {
        let count = take_count(&mut format)?;
        let mut put = |width: usize, is_big_endian: bool| {
            for item in items.split_off(..if let Count::Of(count) = count { count } else { items.len() })? {
                let number = item.as_fixnum()?;
                let word =
                    if is_big_endian { (number << (64 - 8 * width)).to_be_bytes() } else { number.to_le_bytes() };
                match bytes.get_mut(at..).unwrap_or_default() {
                    // The next directive overwrites the rest.
                    rest if rest.len() >= word.len() => rest[..word.len()].copy_from_slice(&word),
                    rest => rest.iter_mut().zip(word).for_each(|(to, byte)| *to = byte),
                }
                at += width;
            }
            Some(())
        };
        let is_native_big = cfg!(target_endian = "big");
        match (directive, count) {
            (b'C' | b'c', _) => put(1, false)?,
            (b'n' | b'v', _) => put(2, directive == b'n')?,
            (b'N' | b'V', _) => put(4, directive == b'N')?,
            (b'S' | b's', _) => put(2, is_native_big)?,
            (b'L' | b'l', _) => put(4, is_native_big)?,
            (b'Q' | b'q', _) => put(8, is_native_big)?,
            (b'X', Count::Of(count)) => at = at.checked_sub(count)?,
            (b'x', Count::Of(count)) => {
                bytes.iter_mut().skip(at).take(count).for_each(|byte| *byte = 0);
                at += count;
            }
            _ => return None,
        }
    }
    Some(at)
}

/// What follows a directive.
#[derive(Clone, Copy)]
enum Count {
    Of(usize),
    Star,
}

#[inline(always)]
fn take_count(format: &mut &[u8]) -> Option<Count> {
    match format.first() {
        Some(b'*') => format.split_off_first().map(|_| Count::Star),
        Some(b'0'..=b'9') => {
            let digits = format.split_off(..format.iter().take_while(|byte| byte.is_ascii_digit()).count())?;
            str::from_utf8(digits).ok()?.parse().ok().filter(|&count| count <= COUNT_LIMIT).map(Count::Of)
        }
        _ => Some(Count::Of(1)),
    }
}
