//! What native code asks Rust: everything about characters beyond ASCII, and about the texts of groups.

use std::rc::Rc;

use super::program::Cell;
use super::scratch::Scratch;
use super::scratch::ending::{GAVE_UP, MISMATCH};
use super::sets::{ByteSet, CodeSet, Foldings};
use vm::CharsetTable;

#[derive(PartialEq, Eq)]
pub enum Query {
    /// Whether the next character, which has several bytes, is in a class.
    Member {
        codes: Rc<CodeSet>,
        is_negated: bool,
    },
    Folded {
        bytes: Box<[u8]>,
        flags: u32,
    },
    Rarities {
        foldings: Rc<Foldings>,
        flags: u32,
    },
    Boundary {
        is_wanted: bool,
    },
    /// After an empty text, Onigmo takes the next character for the previous one too. So that is left to it where the
    /// regexp looks back.
    SameAs {
        groups: Box<[Cell]>,
        folds: bool,
        is_utf_8: bool,
        looks_back: bool,
    },
}

/// It stays at one address for as long as the code that asks it.
pub struct Inquiry {
    pub query: Query,
    pub charset: CharsetTable,
    pub scratch: *const Scratch,
}

/// Gives the position after what was asked for, or how the step has ended.
///
/// # Safety
/// Only native code may call it, during a match.
pub unsafe extern "C" fn answer(inquiry: &Inquiry, position: usize) -> usize {
    // SAFETY: the scratch space has the bounds of the text, and nothing else runs meanwhile.
    let (scratch, text) = unsafe {
        let scratch = &*inquiry.scratch;
        (scratch, std::slice::from_raw_parts(scratch.start as *const u8, scratch.end - scratch.start))
    };
    let (before, rest) = text.split_at(position - scratch.start);
    let is_word = |character| code_point(character).is_some_and(|code| inquiry.charset.is_word(code));
    let length = match &inquiry.query {
        Query::Member { codes, is_negated } => {
            let character = first_character(rest);
            let is_member = match &**codes {
                CodeSet::Word => is_word(character),
                CodeSet::Ranges(ranges) => code_point(character).is_some_and(|code| {
                    ranges
                        .get(ranges.partition_point(|&[_, last]| last < code))
                        .is_some_and(|&[first, _]| first <= code)
                }),
            };
            if is_member == *is_negated { Err(MISMATCH) } else { Ok(character.len()) }
        }
        Query::Folded { bytes, flags } => folded(bytes, rest, inquiry.charset, *flags),
        Query::Rarities { foldings, flags } => {
            let fits = |text: &[u8]| folded(text, rest, inquiry.charset, *flags) != Err(MISMATCH);
            let is_ascii = rest.iter().take(2).all(u8::is_ascii);
            Err(if !is_ascii && foldings.0.iter().any(|text| fits(text)) { GAVE_UP } else { MISMATCH })
        }
        Query::Boundary { is_wanted } => {
            let head = before.iter().rposition(|&byte| !ByteSet::CONTINUING.contains(byte)).unwrap_or(0);
            let is_boundary = is_word(&before[head..]) != is_word(first_character(rest));
            if is_boundary == *is_wanted { Ok(0) } else { Err(MISMATCH) }
        }
        &Query::SameAs { ref groups, folds, is_utf_8, looks_back } => {
            let bounds = groups.iter().map(|&group| [0, 1].map(|side| scratch.cells[2 * usize::from(group) + side]));
            let mut outcomes = bounds.filter(|&[_, end]| end != 0).map(|[start, end]| {
                let wanted = text.get(start - scratch.start..end - scratch.start).ok_or(GAVE_UP)?;
                let found = rest.get(..wanted.len()).ok_or(MISMATCH)?;
                if (looks_back && wanted.is_empty()) || (folds && is_utf_8 && !(wanted.is_ascii() && found.is_ascii()))
                {
                    return Err(GAVE_UP);
                }
                let is_same = if folds { wanted.eq_ignore_ascii_case(found) } else { wanted == found };
                if is_same { Ok(wanted.len()) } else { Err(MISMATCH) }
            });
            outcomes.find(|&outcome| outcome != Err(MISMATCH)).unwrap_or(Err(MISMATCH))
        }
    };
    length.map_or_else(|ending| ending, |length| position + length)
}

/// It is empty only at the end of the text.
fn first_character(text: &[u8]) -> &[u8] {
    &text[..text.first().map_or(0, |head| head.leading_ones().max(1) as usize).min(text.len())]
}

fn code_point(character: &[u8]) -> Option<u32> {
    let (&head, tail) = character.split_first()?;
    let bits = u32::from(head) & 0xff >> head.leading_ones();
    Some(tail.iter().fold(bits, |code, byte| code << 6 | u32::from(byte & 0x3f)))
}

/// Onigmo's searches can miss a character that folds to several or to another length, so one that fits is left to them.
fn folded(wanted: &[u8], text: &[u8], charset: CharsetTable, flags: u32) -> Result<usize, usize> {
    let (mut length, mut buffer) = (0, [0; 32]);
    while length < wanted.len() {
        let character = Some(first_character(&text[length..])).filter(|it| !it.is_empty()).ok_or(MISMATCH)?;
        let folded = charset.fold(flags, character, &mut buffer);
        if folded.iter().zip(&wanted[length..]).any(|(a, b)| a != b) {
            return Err(MISMATCH);
        }
        length += folded.len();
        if folded.len() != character.len() || first_character(folded) != folded || length > wanted.len() {
            return Err(GAVE_UP);
        }
    }
    Ok(length)
}
