//! Onigmo's programs, and the objects of a match.

use super::*;

pub const REGEX_CODE: Field<Regex, *const u8> = Field::at(0);
pub const REGEX_CODE_LENGTH: Field<Regex, u32> = Field::at(8);
pub const REGEX_GROUPS: Field<Regex, u32> = Field::at(16);
pub const REGEX_REPEAT_COUNT: Field<Regex, u32> = Field::at(20);
/// Compiling clears this and copying copies it. Ruby leaves out the feature that would read it.
pub const REGEX_SPARE: Field<Regex, u32> = Field::at(36);
pub const REGEX_OPTIONS: Field<Regex, u32> = Field::at(56);
/// The least and the most turns of each counted repeat.
pub const REGEX_REPEATS: Field<Regex, *const [u32; 2]> = Field::at(64);
pub const REGEX_CHARSET: Field<Regex, CharsetTable> = Field::at(72);
pub const REGEX_FOLDING: Field<Regex, u32> = Field::at(96);
/// What a search looks for before it tries to match, if anything.
pub const REGEX_SOUGHT: Field<Regex, u32> = Field::at(100);
pub const REGEX_LEAST_TEXT: Field<Regex, u32> = Field::at(104);
pub const REGEX_ANCHORS: Field<Regex, u32> = Field::at(108);
pub const REGEX_LONGEST_TO_END: Field<Regex, usize> = Field::at(120);
pub const REGEX_SOUGHT_START: Field<Regex, usize> = Field::at(136);
pub const REGEX_SOUGHT_END: Field<Regex, usize> = Field::at(144);
/// The first of 256 bytes, which are nonzero for those that are sought.
pub const REGEX_SOUGHT_MAP: Field<Regex, u8> = Field::at(152);
/// How far from the start of a match what is sought can be.
pub const REGEX_NEAREST: Field<Regex, usize> = Field::at(424);
pub const REGEX_FARTHEST: Field<Regex, usize> = Field::at(432);

/// `i`, `x`, `m` and those of Ruby's syntax. Each is settled in the program.
pub const ONIG_USUAL_OPTIONS: u32 = 0xe007;
pub const ONIG_SEEKS_BYTE: u32 = 1;
pub const ONIG_SEEKS_TEXT: u32 = 2;
pub const ONIG_SEEKS_MAP: u32 = 5;
pub const ONIG_AT_START: u32 = 1;
pub const ONIG_AT_ORIGIN: u32 = 1 << 2;
pub const ONIG_AT_END: u32 = 1 << 3;
pub const ONIG_AT_LAST_LINE_END: u32 = 1 << 4;
pub const ONIG_ENDS_LOOKING_AHEAD: u32 = 1 << 11;
pub const ONIG_STARTS_LOOKING_BEHIND: u32 = 1 << 12;
pub const ONIG_STARTS_WITH_LINE: u32 = 1 << 14;
pub const ONIG_STARTS_WITH_ALL: u32 = 1 << 15;

// The opcodes. Those between `_1` and the last of its family have the lengths between.
pub const ONIG_ACCEPT: u8 = 1;
pub const ONIG_BYTES_1: u8 = 2;
pub const ONIG_BYTES_5: u8 = 6;
pub const ONIG_BYTES: u8 = 7;
pub const ONIG_PAIRS_1: u8 = 8;
pub const ONIG_PAIRS_3: u8 = 10;
pub const ONIG_PAIRS: u8 = 11;
pub const ONIG_TRIPLES: u8 = 12;
pub const ONIG_CHARACTERS: u8 = 13;
pub const ONIG_FOLDED_BYTE: u8 = 14;
pub const ONIG_FOLDED: u8 = 15;
pub const ONIG_IN_SET: u8 = 16;
pub const ONIG_IN_RANGES: u8 = 17;
pub const ONIG_IN_EITHER: u8 = 18;
pub const ONIG_NOT_IN_SET: u8 = 19;
pub const ONIG_NOT_IN_RANGES: u8 = 20;
pub const ONIG_IN_NEITHER: u8 = 21;
pub const ONIG_DOT: u8 = 22;
pub const ONIG_ANY: u8 = 23;
pub const ONIG_DOT_STAR: u8 = 24;
pub const ONIG_ANY_STAR: u8 = 25;
pub const ONIG_DOT_STAR_BEFORE: u8 = 26;
pub const ONIG_ANY_STAR_BEFORE: u8 = 27;
pub const ONIG_WORD: u8 = 28;
pub const ONIG_NOT_WORD: u8 = 29;
pub const ONIG_BOUNDARY: u8 = 30;
pub const ONIG_NOT_BOUNDARY: u8 = 31;
pub const ONIG_ASCII_WORD: u8 = 34;
pub const ONIG_NOT_ASCII_WORD: u8 = 35;
pub const ONIG_ASCII_BOUNDARY: u8 = 36;
pub const ONIG_NOT_ASCII_BOUNDARY: u8 = 37;
pub const ONIG_TEXT_START: u8 = 40;
pub const ONIG_TEXT_END: u8 = 41;
pub const ONIG_LINE_START: u8 = 42;
pub const ONIG_LINE_END: u8 = 43;
pub const ONIG_LAST_LINE_END: u8 = 44;
pub const ONIG_ORIGIN: u8 = 45;
pub const ONIG_SAME_AS_1: u8 = 46;
pub const ONIG_SAME_AS_2: u8 = 47;
pub const ONIG_SAME_AS: u8 = 48;
pub const ONIG_FOLDED_AS: u8 = 49;
pub const ONIG_SAME_AS_ANY: u8 = 50;
pub const ONIG_FOLDED_AS_ANY: u8 = 51;
pub const ONIG_OPEN: u8 = 53;
pub const ONIG_OPEN_UNDOABLY: u8 = 54;
pub const ONIG_CLOSE: u8 = 57;
pub const ONIG_CLOSE_RECURSIVE: u8 = 58;
pub const ONIG_KEEP: u8 = 59;
pub const ONIG_JUMP: u8 = 61;
pub const ONIG_CHOICE: u8 = 62;
pub const ONIG_CHOICE_BEFORE: u8 = 65;
pub const ONIG_REPEAT: u8 = 66;
pub const ONIG_REPEAT_LAZILY: u8 = 67;
pub const ONIG_TURN_START: u8 = 72;
pub const ONIG_TURN_END: u8 = 73;
pub const ONIG_CAPTURING_TURN_END: u8 = 74;
pub const ONIG_AHEAD: u8 = 76;
pub const ONIG_AHEAD_END: u8 = 77;
pub const ONIG_NOT_AHEAD: u8 = 78;
pub const ONIG_NOT_AHEAD_END: u8 = 79;
pub const ONIG_ATOMIC: u8 = 80;
pub const ONIG_ATOMIC_END: u8 = 81;
pub const ONIG_BEHIND: u8 = 82;
pub const ONIG_NOT_BEHIND: u8 = 83;
pub const ONIG_NOT_BEHIND_END: u8 = 84;
pub const ONIG_CALL: u8 = 88;
pub const ONIG_RETURN: u8 = 89;

pub const CHARSET_FOLD: Field<CharsetTable, usize> = Field::at(56);
pub const CHARSET_HAS_TYPE: Field<CharsetTable, usize> = Field::at(88);
pub const CHARSET_INDEX: Field<CharsetTable, u32> = Field::at(128);
pub const CHARSET_WORD_TYPE: u32 = 12;

/// How many matches are using a Regexp's program, which must not be replaced meanwhile.
pub const MATCH_USERS: Field<Value, usize> = Field::at(32);
/// The flag of a Regexp that is never compiled for another encoding.
pub const MATCH_FIXED_ENCODING: u32 = 1 << 16;
/// The flag of a MatchData that the program may hold, and so that cannot be used again.
pub const MATCH_BUSY: u32 = 1 << 14;
pub const MATCH_STRING: Field<Value, Value> = Field::at(16);
pub const MATCH_REGEXP: Field<Value, Value> = Field::at(24);
pub const MATCH_REGISTERS: usize = 32;
pub const MATCH_CAPACITY: Field<MatchRegisters, u32> = Field::at(0);
pub const MATCH_COUNT: Field<MatchRegisters, u32> = Field::at(4);
pub const MATCH_STARTS: Field<MatchRegisters, *mut isize> = Field::at(8);
pub const MATCH_ENDS: Field<MatchRegisters, *mut isize> = Field::at(16);
