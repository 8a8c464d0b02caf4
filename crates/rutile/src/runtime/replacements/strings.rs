//! C code makes, cuts and extends Strings in binary, UTF-8 and US-ASCII without the VM's layers around encodings.
//!
//! C code may write to a String that it has just made, so these say no more of its code range than the originals do.

use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::{Replacement, links};
use vm::abi::*;
use vm::{Bytes, Coding, Draft, Ec, Heap, LONGEST_EMBEDDED, Value};

pub static STRINGS: Replacement = Replacement::new("strings", LINKS, check);

/// The address of the VM's record of an encoding.
type Encoding = usize;

links! {
    fn rb_enc_from_index(index: c_int) -> Encoding;

    fn rb_str_new(bytes: *const u8, count: usize) -> Value = new_binary;
    fn rb_utf8_str_new(bytes: *const u8, count: usize) -> Value = new_utf_8;
    fn rb_usascii_str_new(bytes: *const u8, count: usize) -> Value = new_us_ascii;
    fn rb_enc_str_new(bytes: *const u8, count: usize, encoding: Encoding) -> Value = new_encoded;
    fn rb_str_buf_new(room: usize) -> Value = new_buffer;
    fn rb_str_dup(string: Value) -> Value = duplicate;
    fn rb_str_resurrect(string: Value) -> Value = plain_copy;
    fn rb_ec_str_resurrect(ec: Ec, literal: Value, is_chilled: bool) -> Value = copy_literal;
    fn rb_str_new_frozen(string: Value) -> Value = frozen_copy;
    fn rb_str_subseq(string: Value, offset: usize, count: usize) -> Value = part;
    fn rb_str_concat_literals(count: usize, parts: *const Value) -> Value = interpolate;
    fn rb_ary_join(array: Value, separator: Value) -> Value = join;

    fn rb_str_buf_append(string: Value, other: Value) -> Value = append;
    fn rb_str_cat(string: Value, bytes: *const u8, count: isize) -> Value = append_raw;
    fn rb_enc_str_buf_cat(string: Value, bytes: *const u8, count: isize, encoding: Encoding) -> Value = append_encoded;
    fn rb_str_update(string: Value, offset: usize, count: isize, other: Value) = splice;

    fn rb_enc_get(object: Value) -> Encoding = encoding_of;
    fn rb_enc_check(object: Value, other: Value) -> Encoding = common_encoding;
    fn rb_enc_associate_index(object: Value, index: u32) -> Value = reinterpret;
    fn rb_enc_copy(object: Value, model: Value) = reinterpret_like;
}

/// The records of the three encodings, by their numbers.
static ENCODINGS: [AtomicUsize; ASCII_COMPATIBLE_ENCODINGS as usize] = [const { AtomicUsize::new(0) }; _];

#[inline(always)]
fn coding_of(encoding: Encoding) -> Option<Coding> {
    Coding::numbered(ENCODINGS.iter().position(|known| known.load(Relaxed) == encoding)? as u32)
}

#[inline(always)]
fn record_of(string: Bytes) -> Option<Encoding> {
    ENCODINGS.get(string.coding().number() as usize).map(|known| known.load(Relaxed))
}

unsafe fn check() -> Result<(), String> {
    Heap::find().ok_or("collector")?;
    // SAFETY: the VM has these encodings from the start. Each function is given a String, and no collection can run.
    unsafe {
        (0..).zip(&ENCODINGS).for_each(|(index, known)| known.store(original::rb_enc_from_index(index), Relaxed));
        let sample = original::rb_utf8_str_new(c"sample".as_ptr().cast(), 6);
        let frozen = original::rb_str_new_frozen(sample);
        let header = |string: Value| (string.flags(), vm::sys::rb_obj_shape_id(string));
        let ours = sample.as_bytes().and_then(|it| Some([it.try_copy()?, it.frozen_copy()?].map(header)));
        if ours == Some([sample, frozen].map(header)) { Ok(()) } else { Err("header of a String".into()) }
    }
}

/// Null stands for zeros. A negative count is too large.
///
/// # Safety
/// There must be that many bytes, which the collector does not move.
#[inline(always)]
unsafe fn new_string(bytes: *const u8, count: usize, coding: Coding) -> Option<Value> {
    (count <= LONGEST_EMBEDDED).then(|| {
        let mut draft = Draft::new(count, if count == 0 { coding.all_ascii() } else { coding });
        if bytes.is_null() {
            draft.push_each(std::iter::repeat_n(0, count));
        } else {
            // SAFETY: the caller keeps that many bytes in place, as it must for the original.
            draft.push(unsafe { std::slice::from_raw_parts(bytes, count) });
        }
        draft.finish()
    })
}

unsafe extern "C" fn new_binary(bytes: *const u8, count: usize) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe { new_string(bytes, count, Coding::BINARY).unwrap_or_else(|| original::rb_str_new(bytes, count)) }
}

unsafe extern "C" fn new_utf_8(bytes: *const u8, count: usize) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe { new_string(bytes, count, Coding::UTF_8).unwrap_or_else(|| original::rb_utf8_str_new(bytes, count)) }
}

unsafe extern "C" fn new_us_ascii(bytes: *const u8, count: usize) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe { new_string(bytes, count, Coding::US_ASCII).unwrap_or_else(|| original::rb_usascii_str_new(bytes, count)) }
}

unsafe extern "C" fn new_encoded(bytes: *const u8, count: usize, encoding: Encoding) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        let ours = coding_of(encoding).and_then(|coding| new_string(bytes, count, coding));
        ours.unwrap_or_else(|| original::rb_enc_str_new(bytes, count, encoding))
    }
}

unsafe extern "C" fn new_buffer(room: usize) -> Value {
    // SAFETY: this is the VM's own argument.
    Value::string_with_room(room, Coding::BINARY).unwrap_or_else(|| unsafe { original::rb_str_buf_new(room) })
}

#[inline(always)]
fn plain(string: Value) -> Option<Bytes> {
    string.as_bytes().filter(|_| string.is_plain_string())
}

unsafe extern "C" fn duplicate(string: Value) -> Value {
    // SAFETY: this is the VM's own argument.
    plain(string).and_then(Bytes::try_copy).unwrap_or_else(|| unsafe { original::rb_str_dup(string) })
}

unsafe extern "C" fn plain_copy(string: Value) -> Value {
    // SAFETY: this is the VM's own argument.
    string.as_bytes().and_then(Bytes::try_copy).unwrap_or_else(|| unsafe { original::rb_str_resurrect(string) })
}

unsafe extern "C" fn copy_literal(ec: Ec, literal: Value, is_chilled: bool) -> Value {
    let copy = literal.copy_of_literal(is_chilled);
    // SAFETY: these are the VM's own arguments.
    copy.unwrap_or_else(|| unsafe { original::rb_ec_str_resurrect(ec, literal, is_chilled) })
}

unsafe extern "C" fn frozen_copy(string: Value) -> Value {
    if string.flags() & (FROZEN | STRING_CHILLED_LITERAL | STRING_CHILLED_SYMBOL) == FROZEN {
        return string;
    }
    // SAFETY: this is the VM's own argument.
    plain(string).and_then(Bytes::frozen_copy).unwrap_or_else(|| unsafe { original::rb_str_new_frozen(string) })
}

unsafe extern "C" fn part(string: Value, offset: usize, count: usize) -> Value {
    let ours = || {
        let (bytes, end) = (string.as_bytes()?, offset.checked_add(count)?);
        (end <= bytes.length()).then(|| bytes.try_part(offset..end))?
    };
    // SAFETY: these are the VM's own arguments.
    ours().unwrap_or_else(|| unsafe { original::rb_str_subseq(string, offset, count) })
}

/// The VM may share the bytes of a single part.
unsafe extern "C" fn interpolate(count: usize, parts: *const Value) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        let ours = if count > 1 { Value::interpolation(std::slice::from_raw_parts(parts, count)) } else { None };
        ours.unwrap_or_else(|| original::rb_str_concat_literals(count, parts))
    }
}

unsafe extern "C" fn join(array: Value, separator: Value) -> Value {
    // SAFETY: these are the VM's own arguments.
    array
        .as_array()
        .and_then(|it| it.joined(separator))
        .unwrap_or_else(|| unsafe { original::rb_ary_join(array, separator) })
}

unsafe extern "C" fn append(string: Value, other: Value) -> Value {
    let done = string.as_buffer().and_then(|buffer| buffer.try_append(other.as_bytes()?));
    // SAFETY: these are the VM's own arguments.
    done.map_or_else(|| unsafe { original::rb_str_buf_append(string, other) }, |()| string)
}

unsafe extern "C" fn append_raw(string: Value, bytes: *const u8, count: isize) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        let done = string.as_buffer().filter(|_| count > 0).and_then(|it| it.try_append_raw(bytes, count as usize));
        done.map_or_else(|| original::rb_str_cat(string, bytes, count), |()| string)
    }
}

unsafe extern "C" fn append_encoded(string: Value, bytes: *const u8, count: isize, encoding: Encoding) -> Value {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        let buffer = string.as_buffer().filter(|_| count > 0);
        let done = buffer.and_then(|it| it.try_append_encoded(bytes, count as usize, coding_of(encoding)?));
        done.map_or_else(|| original::rb_enc_str_buf_cat(string, bytes, count, encoding), |()| string)
    }
}

/// The VM removes a String's start without moving the rest.
unsafe extern "C" fn splice(string: Value, offset: usize, count: isize, other: Value) {
    let ours = || {
        let (buffer, other) = (string.as_buffer()?, other.as_bytes().filter(|it| offset > 0 || it.length() > 0)?);
        let count = usize::try_from(count).ok()?.min(buffer.bytes().length().checked_sub(offset)?);
        buffer.try_splice(offset..offset + count, other)
    };
    // SAFETY: these are the VM's own arguments.
    ours().unwrap_or_else(|| unsafe { original::rb_str_update(string, offset, count, other) });
}

unsafe extern "C" fn encoding_of(object: Value) -> Encoding {
    // SAFETY: this is the VM's own argument.
    object.as_bytes().and_then(record_of).unwrap_or_else(|| unsafe { original::rb_enc_get(object) })
}

unsafe extern "C" fn common_encoding(object: Value, other: Value) -> Encoding {
    let suits = |string: &Bytes| other.as_bytes().is_some_and(|other| string.decides_encoding_with(other));
    // SAFETY: these are the VM's own arguments.
    object
        .as_bytes()
        .filter(suits)
        .and_then(record_of)
        .unwrap_or_else(|| unsafe { original::rb_enc_check(object, other) })
}

unsafe extern "C" fn reinterpret(object: Value, index: u32) -> Value {
    match object.as_buffer().zip(Coding::numbered(index)) {
        Some((buffer, encoding)) => buffer.reinterpret(encoding),
        // SAFETY: these are the VM's own arguments.
        None => _ = unsafe { original::rb_enc_associate_index(object, index) },
    }
    object
}

unsafe extern "C" fn reinterpret_like(object: Value, model: Value) {
    match object.as_buffer().zip(model.as_bytes()) {
        Some((buffer, model)) => buffer.reinterpret(model.coding().unscanned()),
        // SAFETY: these are the VM's own arguments.
        None => unsafe { original::rb_enc_copy(object, model) },
    }
}
