//! Onigmo's programs, and the objects of a match. Only the replacements for matching rest on these.

use super::*;

const UNBOUNDED: usize = usize::MAX;

/// A program that was compiled into memory that was full of ones.
struct Specimen(Forgery);

impl Specimen {
    fn new(source: &str) -> Self {
        Self::with_options(source, 0)
    }

    fn with_options(source: &str, options: i32) -> Self {
        type Compile = unsafe extern "C" fn(usize, *const u8, *const u8, i32, usize, usize, usize) -> i32;
        let (program, source) = (Forgery::filled(usize::MAX), source.as_bytes().as_ptr_range());
        let syntax = read(oracles::OnigDefaultSyntax.address(), 0);
        // SAFETY: the function has that signature, and the forgery has room. No source here makes it warn.
        unsafe {
            let compile = std::mem::transmute::<usize, Compile>(oracles::onig_new_without_alloc.address());
            compile(program.address(), source.start, source.end, options, charset(ENCODING_UTF_8), syntax, 0);
        }
        Self(program)
    }

    fn address(&self) -> usize {
        self.0.address()
    }

    fn byte(&self, index: usize) -> usize {
        peek(read(self.address(), REGEX_CODE) + index, 1).unwrap_or(0)
    }

    /// Each claim is of the opcode at that index.
    fn has(&self, opcodes: &[(usize, Claim)]) -> CheckResult {
        opcodes.iter().try_for_each(|&(index, opcode)| opcode.is(self.byte(index)))
    }
}

impl Drop for Specimen {
    fn drop(&mut self) {
        // SAFETY: Onigmo has initialized it.
        unsafe { ask!(onig_free_body(self.address())) };
    }
}

fn charset(index: u32) -> usize {
    // SAFETY: the encoding is built in.
    unsafe { ask!(rb_enc_from_index(index)) }
}

pub fn check() -> CheckResult {
    fields()?;
    hints()?;
    characters()?;
    control()?;
    charsets()?;
    matches()
}

fn fields() -> CheckResult {
    let specimen = Specimen::with_options(r"(a){31,57}(b)(c)\g<2>", REGEXP_PLAIN_OPTIONS);
    let at = specimen.address();
    let plain = Specimen::new("ab");
    claim!(REGEX_CODE).leads(plain.address(), |code| peek(code + 1, 2) == Some(0x6261))?;
    // The next field is the buffer's capacity, which is the same but for a moment.
    claim!(REGEX_CODE_LENGTH)
        .passes(|offset| offset == size_of::<usize>() && read(plain.address(), offset) as u32 == 4)?;
    claim!(REGEX_GROUPS).holds(at, 3)?;
    claim!(REGEX_REPEAT_COUNT).holds(at, 1)?;
    claim!(REGEX_SPARE).holds(at, 0)?;
    together([claim!(REGEX_OPTIONS), claim!(ONIG_USUAL_OPTIONS)], |[field, all]| field.read(at) == Some(all.value))?;
    claim!(REGEX_REPEATS).leads(at, |repeats| read(repeats, 0) == 57 << 32 | 31)?;
    claim!(REGEX_CHARSET).holds(at, charset(ENCODING_UTF_8))?;
    claim!(REGEX_FOLDING).leads(at, |flags| flags.is_power_of_two() && flags > 0xffff).map(drop)
}

fn hints() -> CheckResult {
    let (text, map) = (Specimen::new(r"(?m:.){2,3}abcd\z"), Specimen::new(r"\G[\x00\x02]"));
    let at = text.address();
    together([claim!(REGEX_SOUGHT), claim!(ONIG_SEEKS_TEXT)], |[field, kind]| field.read(at) == Some(kind.value))?;
    claim!(REGEX_LEAST_TEXT).holds(at, 6)?;
    together([claim!(REGEX_ANCHORS), claim!(ONIG_AT_END)], |[field, flag]| field.read(at) == Some(flag.value))?;
    claim!(REGEX_LONGEST_TO_END).holds(at, 16)?;
    let start = claim!(REGEX_SOUGHT_START).leads(at, |start| peek(start, 4) == Some(0x6463_6261))?;
    claim!(REGEX_SOUGHT_END).holds(at, start + 4)?;
    claim!(REGEX_NEAREST).holds(at, 2)?;
    claim!(REGEX_FARTHEST).holds(at, 12)?;
    claim!(ONIG_SEEKS_MAP).is(read(map.address(), REGEX_SOUGHT))?;
    claim!(REGEX_SOUGHT_MAP).passes(|offset| read(map.address(), offset) == 0x01_0001)?;
    let line = Specimen::new(".*a");
    claim!(REGEX_FARTHEST).holds(line.address(), UNBOUNDED)?;
    claim!(ONIG_SEEKS_BYTE).is(read(line.address(), REGEX_SOUGHT))?;
    [
        (map, claim!(ONIG_AT_ORIGIN)),
        (line, claim!(ONIG_STARTS_WITH_LINE)),
        (Specimen::new(r"\A"), claim!(ONIG_AT_START)),
        (Specimen::new(r"\Z"), claim!(ONIG_AT_LAST_LINE_END)),
        (Specimen::new("(?!a)"), claim!(ONIG_ENDS_LOOKING_AHEAD)),
        (Specimen::new("(?<=a)"), claim!(ONIG_STARTS_LOOKING_BEHIND)),
        (Specimen::new("(?m).*"), claim!(ONIG_STARTS_WITH_ALL)),
    ]
    .into_iter()
    .try_for_each(|(specimen, flag)| flag.is(read(specimen.address(), REGEX_ANCHORS)))
}

/// The index of each opcode also shows the size of the operands before it.
macro_rules! opcodes {
    ($($source:literal: $($index:literal $opcode:ident)*;)*) => {{
        $(Specimen::new($source).has(&[$(($index, claim!($opcode))),*])?;)*
        Ok(())
    }};
}

fn characters() -> CheckResult {
    opcodes! {
        "a.abcde(?m:.)abcdef": 0 ONIG_BYTES_1 2 ONIG_DOT 3 ONIG_BYTES_5 9 ONIG_ANY 10 ONIG_BYTES 21 ONIG_ACCEPT;
        "é^ééé$éééé€😀.": 0 ONIG_PAIRS_1 3 ONIG_LINE_START 4 ONIG_PAIRS_3 11 ONIG_LINE_END 12 ONIG_PAIRS
            25 ONIG_TRIPLES 33 ONIG_CHARACTERS 46 ONIG_DOT;
        "(?i)b.bc.": 0 ONIG_FOLDED_BYTE 3 ONIG_FOLDED 10 ONIG_DOT;
        "[ab][^ab][é€][^é€][aé][^aé].": 0 ONIG_IN_SET 33 ONIG_NOT_IN_SET 66 ONIG_IN_RANGES 91 ONIG_NOT_IN_RANGES
            116 ONIG_IN_EITHER 165 ONIG_IN_NEITHER 214 ONIG_DOT;
        r".*.*a(?m).*.*a": 0 ONIG_DOT_STAR 1 ONIG_DOT_STAR_BEFORE 5 ONIG_ANY_STAR 6 ONIG_ANY_STAR_BEFORE;
        r"\w\W\b\B\A\z\Z\G\K(?u:\w\W)(?a:\b\B)": 0 ONIG_ASCII_WORD 1 ONIG_NOT_ASCII_WORD 2 ONIG_BOUNDARY
            3 ONIG_NOT_BOUNDARY 4 ONIG_TEXT_START 5 ONIG_TEXT_END 6 ONIG_LAST_LINE_END 7 ONIG_ORIGIN 8 ONIG_KEEP
            9 ONIG_WORD 10 ONIG_NOT_WORD 11 ONIG_ASCII_BOUNDARY 12 ONIG_NOT_ASCII_BOUNDARY;
    }
}

fn control() -> CheckResult {
    opcodes! {
        r"()()()()\1\2\3(?i:\3)": 0 ONIG_OPEN_UNDOABLY 3 ONIG_CLOSE 18 ONIG_OPEN 24 ONIG_SAME_AS_1 25 ONIG_SAME_AS_2
            26 ONIG_SAME_AS 29 ONIG_FOLDED_AS;
        r"(?<a>)(?<a>)\k<a>(?i:\k<a>)": 12 ONIG_SAME_AS_ANY 21 ONIG_FOLDED_AS_ANY;
        "a*a.{1,99}.{1,99}?": 0 ONIG_CHOICE_BEFORE 8 ONIG_JUMP 15 ONIG_REPEAT 26 ONIG_REPEAT_LAZILY;
        "(?:|.)*()*": 0 ONIG_CHOICE 5 ONIG_TURN_START 19 ONIG_TURN_END 41 ONIG_CAPTURING_TURN_END;
        "(?=.)(?!.)(?>.)(?<=.)(?<!.)": 0 ONIG_AHEAD 2 ONIG_AHEAD_END 3 ONIG_NOT_AHEAD 9 ONIG_NOT_AHEAD_END
            10 ONIG_ATOMIC 12 ONIG_ATOMIC_END 13 ONIG_BEHIND 19 ONIG_NOT_BEHIND 29 ONIG_NOT_BEHIND_END;
        r"(a\g<1>?)": 3 ONIG_CALL 28 ONIG_CLOSE_RECURSIVE 31 ONIG_RETURN;
    }
}

fn charsets() -> CheckResult {
    let binary = charset(0);
    claim!(CHARSET_FOLD).holds(binary, oracles::onigenc_ascii_mbc_case_fold.address())?;
    claim!(CHARSET_HAS_TYPE).holds(binary, oracles::onigenc_ascii_is_code_ctype.address())?;
    claim!(CHARSET_INDEX).holds(charset(2), 2)?;
    // SAFETY: it looks a character up in a table of bits.
    let has = |byte: u8, kind| unsafe { ask!(onigenc_ascii_is_code_ctype(byte, kind, binary)) } as u32 != 0;
    claim!(CHARSET_WORD_TYPE).passes(|kind| b"_a1".iter().all(|&byte| has(byte, kind)) && !has(b'-', kind))
}

pub(super) fn matches() -> CheckResult {
    extern "C" fn users(_: usize, _: usize, _: usize, regexp: usize) -> usize {
        claim!(MATCH_USERS).holds(regexp, 1).is_ok().into()
    }
    let text = b"abc";
    // SAFETY: each function is given what it takes. The MatchData is filled before anything follows its fields.
    unsafe {
        let new = |options| ask!(rb_enc_reg_new(text.as_ptr(), 1, charset(ENCODING_UTF_8), options));
        let (regexp, string) = (new(REGEXP_FIXED_ENCODING), ask!(rb_utf8_str_new(text.as_ptr(), 3)));
        claim!(MATCH_FIXED_ENCODING).marks(&[flags(regexp)], &[flags(new(0))])?;
        claim!(MATCH_USERS).passes(|_| ask!(rb_reg_onig_match(regexp, string, users as *const (), regexp, 0)) == 1)?;

        let registers = Forgery::filled(0);
        let at = registers.address();
        ask!(onig_region_resize(at, 1));
        let (starts, ends) = (read(at, MATCH_STARTS), read(at, MATCH_ENDS));
        let sizes = claim!(MATCH_COUNT).holds(at, 1).and(claim!(MATCH_CAPACITY).leads(at, |it| (2..64).contains(&it)));
        let lists = claim!(MATCH_STARTS).holds(at, starts).and(claim!(MATCH_ENDS).holds(at, ends));
        ask!(onig_region_free(at, 0));
        sizes.and(lists)?;

        // The VM takes the bytes from 1 to 3 only if it finds every field where the claims put it.
        let (found, bounds) = (Forgery::filled(0), [1_usize, 3]);
        let fields = [claim!(MATCH_STRING), claim!(MATCH_REGEXP), claim!(word MATCH_REGISTERS)];
        together(fields, |[string, regexp, registers]| {
            [string.value, regexp.value, registers.value] == [2, 3, 4].map(|words| words * size_of::<usize>())
        })?;
        found.put(fields[0], string);
        found.put(fields[1], regexp);
        let inside = |field: Claim| Claim::new("", MATCH_REGISTERS + field.value, field.width);
        found.put(inside(claim!(MATCH_COUNT)), 1);
        found.put(inside(claim!(MATCH_STARTS)), bounds.as_ptr().expose_provenance());
        found.put(inside(claim!(MATCH_ENDS)), bounds[1..].as_ptr().expose_provenance());
        let part = ask!(rb_reg_nth_match(0, found.address()));
        together(fields, |_| read(part, STRING_LENGTH) == 2)?;
        found.set(0, BuiltinType::DATA);
        ask!(rb_match_busy(found.address()));
        claim!(MATCH_BUSY).is(flags(found.address()) & !TYPE_MASK.word())
    }
}
