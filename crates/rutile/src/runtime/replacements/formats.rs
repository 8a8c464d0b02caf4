//! C code prints integers without the VM's `printf`. Times and dates are written by a call of that for each field.

use std::ffi::c_char;

use super::{Link, LinkUse, Replacement};
use vm::{Value, sys};

pub static FORMATS: Replacement = Replacement::new("formats", &[&PRINT, &APPEND], check);

static PRINT: Link = Link::new("ruby_snprintf", LinkUse::Screened(|| print as *const () as usize));
static APPEND: Link = Link::new("rb_str_catf", LinkUse::Screened(|| append as *const () as usize));

/// What has the call go on to the original.
const DECLINED: i64 = -1;

/// An extension may print without the VM's lock.
fn check() -> Result<(), String> {
    if sys::rb_thread_alone() != 0 { Ok(()) } else { Err("number of threads".into()) }
}

/// A little text.
struct Printed {
    bytes: [u8; 64],
    length: usize,
}

impl Printed {
    #[inline(always)]
    fn new() -> Self {
        Self { bytes: [0; _], length: 0 }
    }

    #[inline(always)]
    fn push(&mut self, byte: u8) -> Option<()> {
        *self.bytes.get_mut(self.length)? = byte;
        self.length += 1;
        Some(())
    }

    /// Writes a number at the right of at least `width` places.
    #[inline(always)]
    fn push_number(&mut self, number: i64, width: usize, padding: u8) -> Option<()> {
        let mut rest = u64::try_from(number).ok()?;
        let digits = rest.checked_ilog10().unwrap_or(0) as usize + 1;
        let places = self.bytes[self.length..].get_mut(..digits.max(width))?;
        self.length += places.len();
        for (place, byte) in places.iter_mut().rev().enumerate() {
            *byte = if place < digits { b'0' + (rest % 10) as u8 } else { padding };
            rest /= 10;
        }
        Some(())
    }

    /// Prints a format whose only conversions are `%d` and `%ld`, with a width and zeros or without, of numbers that are
    /// not negative. `None` for any other, or if it needs more arguments or more room.
    #[inline(always)]
    fn print(&mut self, format: impl Iterator<Item = u8>, arguments: &[i64]) -> Option<&[u8]> {
        let (mut format, mut arguments) = (format.peekable(), arguments.iter());
        while let Some(byte) = format.next() {
            if byte != b'%' {
                self.push(byte)?;
                continue;
            }
            let padding = format.next_if_eq(&b'0').unwrap_or(b' ');
            let width = match format.next_if(|byte| matches!(byte, b'*' | b'1'..=b'9')) {
                Some(b'*') => usize::try_from(*arguments.next()? as i32).ok()?,
                digit => digit.map_or(0, |digit| (digit - b'0').into()),
            };
            let (is_long, &argument) = (format.next_if_eq(&b'l').is_some(), arguments.next()?);
            format.next_if_eq(&b'd')?;
            self.push_number(if is_long { argument } else { (argument as i32).into() }, width, padding)?;
        }
        Some(&self.bytes[..self.length])
    }
}

/// # Safety
/// It must be a C string that outlasts the iterator.
#[inline(always)]
unsafe fn bytes_of(text: *const c_char) -> impl Iterator<Item = u8> {
    // SAFETY: the caller's promise. No byte after the terminator is read.
    (0..).map(move |index| unsafe { text.cast::<u8>().add(index).read() }).take_while(|&byte| byte != 0)
}

unsafe extern "C" fn print(buffer: *mut u8, room: usize, format: *const c_char, a: i64, b: i64, c: i64) -> i64 {
    // SAFETY: these are the VM's own arguments, and the buffer is seen to have room.
    unsafe {
        // Most fields of a date have two digits.
        let has_room = !buffer.is_null() && (3..=i32::MAX as usize).contains(&room);
        if has_room && a as i32 == 2 && (b as u32) < 100 && bytes_of(format).eq(*b"%0*d") {
            PRINT.count_taken();
            buffer.cast::<[u8; 3]>().write([b'0' + b as u8 / 10, b'0' + b as u8 % 10, 0]);
            return 2;
        }
    }
    let mut printed = Printed::new();
    // SAFETY: these are the VM's own arguments.
    let text = printed.print(unsafe { bytes_of(format) }, &[a, b, c]);
    let fits = |text: &&[u8]| !buffer.is_null() && text.len() < room && room <= i32::MAX as usize;
    let Some(text) = text.filter(fits) else { return DECLINED };
    PRINT.count_taken();
    // SAFETY: the buffer has room for the text and a terminator.
    unsafe {
        vm::copy_bytes(text.as_ptr(), buffer, text.len());
        buffer.add(text.len()).write(0);
    }
    text.len() as i64
}

unsafe extern "C" fn append(string: Value, format: *const c_char, a: i64, b: i64, c: i64, d: i64) -> i64 {
    let mut printed = Printed::new();
    // SAFETY: these are the VM's own arguments.
    let text = printed.print(unsafe { bytes_of(format) }, &[a, b, c, d]);
    let Some((buffer, text)) = string.as_buffer().zip(text) else { return DECLINED };
    APPEND.count_taken();
    buffer.append_bytes(text);
    string.bits() as i64
}
