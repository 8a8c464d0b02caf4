//! The methods that find or cut out parts of a String, without a regexp. Their helpers give up as those in `text` do.

use std::ops::Range;

use super::text::{made, make};
use crate::lower::intrinsic::*;
use crate::lower::{Builder, Try, require};
use crate::runtime::helper::{Helper, helper};
use ir::{Area, Type, Val};
use vm::abi::*;
use vm::{Bytes, Characters, Core, Value, sys};

pub const ROWS: &[Row] = &[
    inline("[]", 2, |b, string, arguments| counted(b, helper!(characters_from / 3, Allocates, ANY), string, arguments))
        .or_named(&["slice"]),
    inline("byteslice", 1, |b, string, range| spanned(b, helper!(bytes_between / 4, Allocates, ANY), string, range[0])),
    inline("byteslice", 2, |b, string, arguments| {
        counted(b, helper!(bytes_from / 3, Allocates, ANY), string, arguments)
    }),
    inline("strip", 0, |b, string, _| make(b, helper!(strip_both_ends / 1, Allocates, ANY), [string])),
    inline("lstrip", 0, |b, string, _| make(b, helper!(strip_start / 1, Allocates, ANY), [string])),
    inline("rstrip", 0, |b, string, _| make(b, helper!(strip_end / 1, Allocates, ANY), [string])),
    inline("index", 1, |b, string, part| {
        b.insist(part[0], Type::STRING)?;
        b.try_leaf(helper!(first_index / 2, None, ANY), [string, part[0]])
    }),
    inline("split", 1, |b, string, separator| {
        let no_limit = b.constant(Value::fixnum(0));
        split(b, string, separator[0], no_limit)
    }),
    inline("split", 2, |b, string, arguments| split(b, string, arguments[0], arguments[1])),
];

/// `string[index]`, for a fixnum or a Range.
pub fn index(b: &mut Builder, string: Val, index: Val) -> Try<Val> {
    if b.exact_type(index)?.is(Type::FIXNUM) {
        make(b, helper!(character_at / 2, Allocates, ANY), [string, index])
    } else {
        spanned(b, helper!(characters_between / 4, Allocates, ANY), string, index)
    }
}

fn counted(b: &mut Builder, helper: Helper<3>, string: Val, arguments: &[Val]) -> Try<Val> {
    arguments.iter().try_for_each(|&argument| b.insist(argument, Type::FIXNUM))?;
    make(b, helper, [string, arguments[0], arguments[1]])
}

/// The helper is given the Range's members, so a region need not make one.
fn spanned(b: &mut Builder, helper: Helper<4>, string: Val, range: Val) -> Try<Val> {
    require(b.class_of(range)? == Core::Range.class())?;
    let [first, last, exclusive] = [0, 1, 2]
        .map(|index| b.load(range.at(STRUCT_EMBEDDED_ITEMS.offset + index * WORD).within(Area::Field), Type::ANY));
    make(b, helper, [string, first, last, exclusive])
}

/// The bytes that a call selects, or `None` where it gives nil.
type Selected = Option<Range<usize>>;

#[inline(always)]
fn select_from(text: Characters, index: Value, count: Value) -> Option<Selected> {
    let (index, count) = (index.as_fixnum()?, count.as_fixnum()?);
    Some(usize::try_from(count).ok().and_then(|count| {
        let start = text.offset_of(index)?;
        Some(start..text.advance(start, count).unwrap_or(text.bytes().length()))
    }))
}

#[inline(always)]
fn select_between(text: Characters, first: Value, last: Value, exclusive: Value) -> Option<Selected> {
    let first = if first == Value::NIL { 0 } else { first.as_fixnum()? };
    let limit = match last.as_fixnum() {
        Some(last) if exclusive.is_truthy() => Some(last),
        Some(last) => (last != -1).then_some(last + 1),
        None => (last == Value::NIL).then_some(None)?,
    };
    Some(text.offset_of(first).map(|start| {
        let end = match limit {
            Some(limit @ ..0) => text.offset_of(limit).or(Some(0)),
            Some(limit) if first >= 0 => text.advance(start, (limit - first).max(0) as usize),
            limit => limit.and_then(|limit| text.offset_of(limit)),
        };
        start..end.unwrap_or(text.bytes().length()).max(start)
    }))
}

#[inline(always)]
fn characters(string: Value, select: impl FnOnce(Characters) -> Option<Selected>) -> Value {
    made(string, |bytes| Some(select(bytes.characters()?)?.map_or(Value::NIL, |range| bytes.part(range))))
}

#[inline(always)]
fn bytes(string: Value, select: impl FnOnce(Characters) -> Option<Selected>) -> Value {
    made(string, |bytes| Some(select(bytes.one_by_one())?.map_or(Value::NIL, |range| bytes.cut(range))))
}

extern "C" fn character_at(string: Value, index: Value) -> Value {
    characters(string, |text| Some(select_from(text, index, Value::fixnum(1))?.filter(|range| !range.is_empty())))
}

extern "C" fn characters_from(string: Value, index: Value, count: Value) -> Value {
    characters(string, |text| select_from(text, index, count))
}

extern "C" fn characters_between(string: Value, first: Value, last: Value, exclusive: Value) -> Value {
    characters(string, |text| select_between(text, first, last, exclusive))
}

extern "C" fn bytes_from(string: Value, index: Value, count: Value) -> Value {
    bytes(string, |text| select_from(text, index, count))
}

extern "C" fn bytes_between(string: Value, first: Value, last: Value, exclusive: Value) -> Value {
    bytes(string, |text| select_between(text, first, last, exclusive))
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

#[inline(always)]
fn strip(string: Value, at_start: bool, at_end: bool) -> Value {
    made(string, |bytes| {
        // Of the three, only `lstrip` does not scan binary.
        bytes.characters().filter(|_| !at_end || !bytes.scanned().is_broken())?;
        let is_padding = |byte: &&u8| is_space(byte) || **byte == 0;
        // SAFETY: the slice is done with before the part is made.
        let text = unsafe { bytes.as_slice() };
        let start = if at_start { text.iter().take_while(is_padding).count() } else { 0 };
        let removed = if at_end { text[start..].iter().rev().take_while(is_padding).count() } else { 0 };
        Some(if start + removed == 0 { bytes.copy() } else { bytes.part(start..text.len() - removed) })
    })
}

extern "C" fn strip_both_ends(string: Value) -> Value {
    strip(string, true, true)
}

extern "C" fn strip_start(string: Value) -> Value {
    strip(string, true, false)
}

extern "C" fn strip_end(string: Value) -> Value {
    strip(string, false, true)
}

/// A part that can be looked for byte by byte. The VM never finds one that is broken.
fn comparable_part(whole: Bytes, part: Value) -> Option<Bytes> {
    part.as_bytes().filter(|&part| !part.scanned().is_broken() && whole.decides_encoding_with(part))
}

extern "C" fn first_index(string: Value, part: Value) -> Value {
    made(string, |whole| match whole.find(comparable_part(whole, part)?) {
        Some(offset) => Some(Value::fixnum(whole.characters()?.count_before(offset) as i64)),
        None => Some(Value::NIL),
    })
}

fn split(b: &mut Builder, string: Val, separator: Val, limit: Val) -> Try<Val> {
    b.insist(separator, Type::STRING)?;
    make(b, helper!(split_at / 3, Allocates, ANY), [string, separator, limit])
}

extern "C" fn split_at(string: Value, separator: Value, limit: Value) -> Value {
    made(string, |whole| {
        let separator = comparable_part(whole, separator).filter(|it| it.length() > 0)?;
        let limit = i32::try_from(limit.as_fixnum()?).ok().filter(|_| !whole.scanned().is_broken())?;
        if separator.equals(b" ") { (limit == 0).then(|| words(whole)) } else { Some(fields(whole, separator, limit)) }
    })
}

fn words(whole: Bytes) -> Value {
    let mut end = 0;
    let next = || {
        // SAFETY: the slice is done with before the word is made.
        let text = unsafe { whole.as_slice() };
        let start = end + text[end..].iter().position(|byte| !is_space(byte))?;
        end = text[start..].iter().position(is_space).map_or(text.len(), |length| start + length);
        Some(start..end)
    };
    parts(whole, std::iter::from_fn(next))
}

/// A positive limit is the most fields that there may be. With zero, the empty ones at the end are left out.
fn fields(whole: Bytes, separator: Bytes, limit: i32) -> Value {
    let mut left = usize::try_from(limit).ok().filter(|&limit| limit > 0).unwrap_or(usize::MAX);
    let mut next = (whole.length() > 0).then_some(0);
    let mut all = std::iter::from_fn(|| {
        let start = next?;
        left -= 1;
        let end = if left > 0 { whole.find_from(start, separator) } else { None };
        next = end.map(|end| end + separator.length());
        Some(start..end.unwrap_or(whole.length()))
    });
    // Each empty field waits for one that is not.
    let (mut empty, mut waiting) = (0, None);
    let kept = std::iter::from_fn(|| {
        if waiting.is_none() {
            waiting = all.find(|field| {
                let is_kept = limit != 0 || !field.is_empty();
                empty += usize::from(!is_kept);
                is_kept
            });
        }
        waiting.as_ref()?;
        if empty == 0 {
            return waiting.take();
        }
        empty -= 1;
        Some(0..0)
    });
    parts(whole, kept)
}

/// An Array of these parts. The first few wait on the machine's stack, so that a short Array is made at its full size.
pub fn parts(whole: Bytes, mut ranges: impl Iterator<Item = Range<usize>>) -> Value {
    let (mut batch, mut array) = ([Value::NIL; 16], None);
    loop {
        let count = batch.iter_mut().zip(&mut ranges).map(|(place, range)| *place = whole.part(range)).count();
        // SAFETY: the batch has that many Strings, and the Array is new.
        let so_far = unsafe {
            match array {
                None => sys::rb_ary_new_from_values(count as i64, batch.as_ptr()),
                Some(array) => sys::rb_ary_cat(array, batch.as_ptr(), count),
            }
        };
        if count < batch.len() {
            return so_far;
        }
        array = Some(so_far);
    }
}
