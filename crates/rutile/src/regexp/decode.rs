//! From Onigmo's bytecode to steps. Counted repeats are written out, and calls are inlined.
#![forbid(unsafe_code)]

use std::ops::Range;
use std::rc::Rc;

use super::program::{Assertion, Cell, CharRun, MarkPurpose, RegexProgram, Step, Undo};
use super::scratch::CELLS;
use super::sets::{ByteSet, CharClass, CodeSet, Foldings, WideMembers};
use vm::abi::*;
use vm::{Charset, Regex};

const STEP_LIMIT: usize = 3000;
/// How deeply repeats and calls may nest.
const DEPTH_LIMIT: usize = 12;
/// How many levels of recursion are written out, in a regexp without groups. The VM takes a match that goes deeper.
const RECURSION_LEVELS: usize = 3;
/// The size of a jump or a choice.
const JUMP_SIZE: usize = 5;
/// The size of the instruction that ends a counted repeat.
const COUNT_SIZE: usize = 3;
/// This many alternatives that are folded and beyond ASCII are hardly ones that a person wrote.
const MANY_FOLDINGS: usize = 16;
const UNBOUNDED: u32 = i32::MAX as u32;
const WIDE_CODES: [u32; 2] = [0x80, 0x10_ffff];

/// `None` for a program that has a condition or an absence, or that is too large.
pub fn decode(regex: Regex) -> Option<RegexProgram> {
    let groups = regex.groups() + 1;
    let program = RegexProgram { steps: Vec::new(), charset: regex.charset()?, groups, peeks: Vec::new() };
    let (code, repeats) = (regex.code(), regex.repeats());
    let mut decoder = BytecodeDecoder { code, repeats, program, cells: 2 * groups, ..BytecodeDecoder::empty() };
    decoder.span(0..code.len())?.is_empty().then_some(())?;
    (decoder.cells <= CELLS).then_some(())?;
    let mut program = decoder.program;
    simplify_undoing(&mut program);
    Some(program)
}

#[derive(Clone, Copy)]
struct CodeCursor<'a> {
    code: &'a [u8],
    at: usize,
}

impl<'a> CodeCursor<'a> {
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        let bytes = self.code.get(self.at..self.at + count)?;
        self.at += count;
        Some(bytes)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N)?.try_into().ok()
    }

    fn byte(&mut self) -> Option<u8> {
        self.array().map(u8::from_ne_bytes)
    }

    fn number(&mut self) -> Option<u16> {
        self.array().map(u16::from_ne_bytes)
    }

    fn length(&mut self) -> Option<usize> {
        self.array().map(|bytes| u32::from_ne_bytes(bytes) as usize)
    }

    fn distance(&mut self) -> Option<isize> {
        self.array().map(|bytes| i32::from_ne_bytes(bytes) as isize)
    }

    /// The address that the last operand of an instruction leads to.
    fn target(&mut self) -> Option<usize> {
        self.distance().and_then(|distance| self.at.checked_add_signed(distance))
    }

    fn counted(&mut self, size: usize) -> Option<&'a [u8]> {
        self.length().and_then(|count| self.bytes(count * size))
    }

    /// Reads the operand of a choice, and the byte that it looks for.
    fn choice(&mut self, opcode: u8) -> Option<(usize, Option<u8>)> {
        let distance = self.distance().filter(|_| matches!(opcode, ONIG_CHOICE | ONIG_CHOICE_BEFORE))?;
        let peek = if opcode == ONIG_CHOICE { None } else { Some(self.byte()?) };
        Some((self.at.checked_add_signed(distance)?, peek))
    }
}

/// A step that leads to an address whose step is not known yet.
struct LooseEnd {
    step: usize,
    address: usize,
    peek: Option<u8>,
}

struct BytecodeDecoder<'a> {
    code: &'a [u8],
    repeats: &'a [[u32; 2]],
    program: RegexProgram,
    /// How many cells are in use.
    cells: usize,
    /// The marks, the groups and the turns of loops that the next step is within.
    marks: Vec<usize>,
    open_groups: Vec<Cell>,
    turns: Vec<Cell>,
    depth: usize,
    /// The addresses of the bodies that are being inlined.
    calls: Vec<usize>,
}

impl<'a> BytecodeDecoder<'a> {
    fn empty() -> Self {
        let program = RegexProgram { steps: Vec::new(), charset: Charset::Bytes, groups: 0, peeks: Vec::new() };
        let (marks, open_groups, turns, calls) = Default::default();
        Self { code: &[], repeats: &[], program, cells: 0, marks, open_groups, turns, depth: 0, calls }
    }

    fn next(&self) -> usize {
        self.program.steps.len()
    }

    fn add(&mut self, step: Step) -> usize {
        self.program.steps.push(step);
        self.next() - 1
    }

    fn new_cells(&mut self, count: usize) -> Cell {
        self.cells += count;
        (self.cells - count) as Cell
    }

    fn aim(&mut self, step: usize, to: usize) {
        match &mut self.program.steps[step] {
            Step::Choice(target) | Step::Jump(target) | Step::IfEmpty { exit: Some(target), .. } => *target = to,
            other => unreachable!("{other:?} leads nowhere"),
        }
    }

    /// Decodes these addresses, or up to a return. Gives the steps that lead beyond them.
    fn span(&mut self, addresses: Range<usize>) -> Option<Vec<usize>> {
        self.depth += 1;
        (self.depth <= DEPTH_LIMIT).then_some(())?;
        let mut cursor = CodeCursor { code: self.code, at: addresses.start };
        let (mut places, mut loose) = (Vec::new(), Vec::new());
        while cursor.at < addresses.end && self.code[cursor.at] != ONIG_RETURN {
            (self.next() < STEP_LIMIT).then_some(())?;
            places.push((cursor.at, self.next()));
            self.instruction(&mut cursor, &mut loose)?;
        }
        places.push((cursor.at, self.next()));
        let mut leaving = Vec::new();
        for LooseEnd { step, address, peek } in loose {
            if address == addresses.end + COUNT_SIZE {
                leaving.push(step);
            } else {
                let target = places[places.binary_search_by_key(&address, |place| place.0).ok()?].1;
                self.aim(step, target);
                self.program.peeks.extend(peek.map(|byte| (target, byte)));
            }
        }
        self.depth -= 1;
        Some(leaving)
    }

    fn instruction(&mut self, cursor: &mut CodeCursor<'a>, loose: &mut Vec<LooseEnd>) -> Option<()> {
        if self.read_run(cursor).or_else(|| self.read_foldings(cursor)).is_some() {
            return Some(());
        }
        let (opcode, step) = (cursor.byte()?, self.next());
        let mut lead = |step, address, peek| loose.push(LooseEnd { step, address, peek });
        let step = match opcode {
            ONIG_JUMP => (lead(step, cursor.target()?, None), Step::Jump(0)).1,
            ONIG_CHOICE | ONIG_CHOICE_BEFORE => {
                let (address, peek) = cursor.choice(opcode)?;
                (lead(step, address, peek), Step::Choice(0)).1
            }
            ONIG_REPEAT | ONIG_REPEAT_LAZILY => return self.repeat(cursor, opcode == ONIG_REPEAT),
            ONIG_CALL => return self.call(cursor),
            ONIG_TURN_START => {
                let cell = cursor.number().map(|_| self.new_cells(1))?;
                self.turns.push(cell);
                Step::Store { cell, undo: Undo { restored: vec![cell], cleared: Vec::new() } }
            }
            // What an empty turn with groups does depends on their earlier texts, which only the VM keeps.
            ONIG_CAPTURING_TURN_END => Step::IfEmpty { cell: cursor.number().and(self.turns.pop())?, exit: None },
            ONIG_TURN_END => {
                let cell = cursor.number().and(self.turns.pop())?;
                let is_jump = matches!(*self.code.get(cursor.at)?, ONIG_JUMP | ONIG_CHOICE);
                lead(step, cursor.at + if is_jump { JUMP_SIZE } else { COUNT_SIZE }, None);
                Step::IfEmpty { cell, exit: Some(0) }
            }
            ONIG_ATOMIC => self.mark(MarkPurpose::Atomic),
            ONIG_AHEAD => self.mark(MarkPurpose::Lookahead),
            ONIG_NOT_AHEAD | ONIG_NOT_BEHIND => {
                let (mark, distance) = (self.mark(MarkPurpose::Negation), cursor.distance()?);
                self.program.steps.extend([mark, Step::Choice(0)]);
                let back = if opcode == ONIG_NOT_BEHIND { Step::Back(cursor.length()? as u32) } else { Step::Pass };
                (lead(step + 1, cursor.at.checked_add_signed(distance)?, None), back).1
            }
            ONIG_ATOMIC_END | ONIG_AHEAD_END => self.cut()?,
            ONIG_NOT_AHEAD_END | ONIG_NOT_BEHIND_END => self.cut().map(|cut| (self.add(cut), Step::Fail).1)?,
            ONIG_BEHIND => Step::Back(cursor.length()? as u32),
            ONIG_ACCEPT => Step::Accept,
            ONIG_SAME_AS_1..=ONIG_KEEP => self.group_step(opcode, cursor)?,
            ONIG_BYTES_1..=ONIG_FOLDED => text(opcode, cursor)?,
            _ => self.assertion(opcode).map(Step::Assert).or_else(|| self.class(opcode, cursor).map(Step::One))?,
        };
        self.add(step);
        Some(())
    }

    fn group_step(&mut self, opcode: u8, cursor: &mut CodeCursor) -> Option<Step> {
        let store = |cell, restored| Step::Store { cell, undo: Undo { restored, cleared: Vec::new() } };
        let folds = matches!(opcode, ONIG_FOLDED_AS | ONIG_FOLDED_AS_ANY);
        let groups: Box<[Cell]> = match opcode {
            ONIG_KEEP => return Some(store(0, vec![0])),
            ONIG_OPEN | ONIG_OPEN_UNDOABLY => {
                let group = cursor.number().filter(|_| opcode == ONIG_OPEN_UNDOABLY || self.calls.is_empty())?;
                self.open_groups.push(group);
                // A regexp with calls is itself a group, for the sake of recursion.
                if group == 0 {
                    return Some(Step::Pass);
                }
                return Some(store(
                    2 * group,
                    if opcode == ONIG_OPEN { vec![] } else { vec![2 * group, 2 * group + 1] },
                ));
            }
            ONIG_CLOSE | ONIG_CLOSE_RECURSIVE => {
                let group = cursor.number().and(self.open_groups.pop())?;
                return Some(if group == 0 { Step::Pass } else { store(2 * group + 1, vec![]) });
            }
            ONIG_SAME_AS_1 => [1].into(),
            ONIG_SAME_AS_2 => [2].into(),
            ONIG_SAME_AS | ONIG_FOLDED_AS => [cursor.number()?].into(),
            ONIG_SAME_AS_ANY | ONIG_FOLDED_AS_ANY => {
                (0..cursor.length()?).map(|_| cursor.number()).collect::<Option<_>>()?
            }
            _ => return None,
        };
        // Within a group, Onigmo may still see the end that an abandoned way gave it.
        let is_closed = |group: &Cell| usize::from(*group) < self.program.groups && !self.open_groups.contains(group);
        groups.iter().all(is_closed).then_some(Step::SameAs { groups, folds })
    }

    fn mark(&mut self, purpose: MarkPurpose) -> Step {
        self.marks.push(self.next());
        let cell = self.new_cells(if purpose == MarkPurpose::Lookahead { 2 } else { 1 });
        Step::Mark { cell, undo: Undo::default(), purpose }
    }

    /// An atomic group whose only choices are those of a final run becomes a possessive run.
    fn cut(&mut self) -> Option<Step> {
        let mark = self.marks.pop()?;
        let is_plain = |step: &Step| matches!(step, Step::Text(_) | Step::One(_));
        match &mut self.program.steps[mark..] {
            [first @ Step::Mark { purpose: MarkPurpose::Atomic, .. }, between @ .., Step::Run(run)]
                if between.iter().all(is_plain) =>
            {
                (*first, run.is_possessive) = (Step::Pass, true);
                Some(Step::Pass)
            }
            _ => Some(Step::Cut(mark)),
        }
    }

    /// A group's own place calls it too, and then jumps over its body.
    fn call(&mut self, cursor: &mut CodeCursor) -> Option<()> {
        let body = cursor.length()?;
        let levels = if self.program.groups == 1 { RECURSION_LEVELS } else { 1 };
        if self.calls.iter().filter(|&&outer| outer == body).count() < levels {
            self.calls.push(body);
            self.span(body..self.code.len())?.is_empty().then_some(())?;
            self.calls.pop();
        } else {
            self.add(Step::GiveUp);
        }
        if body == cursor.at + JUMP_SIZE {
            cursor.at = cursor.byte().filter(|&opcode| opcode == ONIG_JUMP).and(cursor.target())?;
        }
        Some(())
    }

    fn repeat(&mut self, cursor: &mut CodeCursor, is_greedy: bool) -> Option<()> {
        let [least, most] = *self.repeats.get(usize::from(cursor.number()?)).filter(|&&[_, most]| most > 0)?;
        let end = cursor.target()?;
        let (body, mut only) = (cursor.at..end - COUNT_SIZE, *cursor);
        let most = (most != UNBOUNDED).then_some(most);
        cursor.at = end;
        if let Some(class) =
            self.read_class(&mut only).filter(|_| only.at == body.end && (is_greedy || most == Some(least)))
        {
            self.add(Step::Run(CharRun { class, least, most, is_possessive: most == Some(least) }));
            return Some(());
        }
        let mut exits = Vec::new();
        for turn in 0..most.unwrap_or(least + 1) {
            let start = self.next();
            (start < STEP_LIMIT && (turn as usize) < STEP_LIMIT).then_some(())?;
            if turn >= least && is_greedy {
                exits.push(self.add(Step::Choice(0)));
            } else if turn >= least {
                self.add(Step::Choice(start + 2));
                exits.push(self.add(Step::Jump(0)));
            }
            exits.extend(self.span(body.clone())?);
            if turn == least && most.is_none() {
                self.add(Step::Jump(start));
            }
        }
        exits.into_iter().for_each(|exit| self.aim(exit, self.next()));
        Some(())
    }

    /// Adds a run, if one is next. Onigmo has an instruction for a run of dots, and makes a loop for any other, which
    /// it may jump into for the first character.
    fn read_run(&mut self, outer: &mut CodeCursor) -> Option<()> {
        let mut cursor = *outer;
        let (class, least, peek) = match cursor.byte()? {
            ONIG_DOT_STAR => (self.dot(false), 0, None),
            ONIG_ANY_STAR => (self.dot(true), 0, None),
            ONIG_DOT_STAR_BEFORE => (self.dot(false), 0, cursor.byte()),
            ONIG_ANY_STAR_BEFORE => (self.dot(true), 0, cursor.byte()),
            first @ (ONIG_JUMP | ONIG_CHOICE | ONIG_CHOICE_BEFORE) => {
                let (entry, opcode) =
                    if first == ONIG_JUMP { (cursor.target(), cursor.byte()?) } else { (None, first) };
                let start = cursor.at - 1;
                let (exit, peek) = cursor.choice(opcode)?;
                entry.is_none_or(|entry| entry == cursor.at).then_some(())?;
                // The jump back is looked for first, since a large class is costly to read.
                let mut last = CodeCursor { at: exit.checked_sub(JUMP_SIZE).filter(|&at| at > cursor.at)?, ..cursor };
                (last.byte()? == ONIG_JUMP && last.target()? == start).then_some(())?;
                let class = self.read_class(&mut cursor).filter(|_| cursor.at + JUMP_SIZE == exit)?;
                cursor.at = exit;
                (class, entry.is_some().into(), peek)
            }
            _ => return None,
        };
        let run = self.add(Step::Run(CharRun { class, least, most: None, is_possessive: false }));
        self.program.peeks.extend(peek.map(|byte| (run + 1, byte)));
        outer.at = cursor.at;
        Some(())
    }

    /// A class of letters that ignores case is followed by a hundred alternatives, for the letters that fold to several. If
    /// those are next, this adds the few that are in ASCII, and one step for all the rest.
    fn read_foldings(&mut self, outer: &mut CodeCursor) -> Option<()> {
        let (mut cursor, mut end, mut all) = (*outer, None, Vec::new());
        while end != Some(cursor.at) {
            let has_more = self.is_utf_8() && *self.code.get(cursor.at)? == ONIG_CHOICE;
            let other = if has_more { Some(cursor.byte().and(cursor.target())?) } else { end.map(|_| None)? };
            all.push(cursor.byte().filter(|&opcode| opcode == ONIG_FOLDED).and_then(|_| cursor.counted(1))?);
            let after = if has_more {
                cursor.byte().filter(|&opcode| opcode == ONIG_JUMP).and(cursor.target())?
            } else {
                cursor.at
            };
            (*end.get_or_insert(after) == after && other.is_none_or(|other| other == cursor.at && other != after))
                .then_some(())?;
        }
        let (rare, usual): (Vec<&[u8]>, Vec<_>) =
            all.into_iter().partition(|text| !text.iter().take(2).all(u8::is_ascii));
        (rare.len() >= MANY_FOLDINGS
            && !usual.iter().any(|text| text.is_empty() || text.iter().any(u8::is_ascii_uppercase)))
        .then_some(())?;
        let (mut choice, mut exits) = (self.add(Step::Choice(0)), Vec::new());
        self.add(Step::Rarities(Rc::new(Foldings(rare.into_iter().map(Box::from).collect()))));
        for (_, &text) in usual.iter().enumerate().filter(|&(index, text)| !usual[..index].contains(text)) {
            self.aim(choice, self.next());
            choice = self.add(Step::Choice(0));
            self.add(Step::Folded(text.into()));
            exits.push(self.add(Step::Jump(0)));
        }
        self.aim(choice, self.next());
        self.add(Step::Fail);
        exits.into_iter().for_each(|exit| self.aim(exit, self.next()));
        outer.at = cursor.at;
        Some(())
    }

    /// Reads an instruction that matches one character.
    fn read_class(&self, cursor: &mut CodeCursor) -> Option<CharClass> {
        let narrow = match cursor.byte()? {
            ONIG_BYTES_1 => cursor.byte().filter(|&byte| byte.is_ascii() || !self.is_utf_8()).map(|byte| [byte; 2])?,
            ONIG_FOLDED_BYTE if !self.is_utf_8() => {
                cursor.byte().filter(|byte| !byte.is_ascii_uppercase()).map(|byte| [byte, byte.to_ascii_uppercase()])?
            }
            opcode => return self.class(opcode, cursor),
        };
        Some(CharClass { narrow: ByteSet::of(narrow), wide: WideMembers::None })
    }

    fn is_utf_8(&self) -> bool {
        self.program.charset == Charset::Utf8
    }

    /// In UTF-8 no byte above 0x7f is a character, and in the other encodings each is.
    fn fitted(&self, narrow: ByteSet, wide: WideMembers) -> CharClass {
        if self.is_utf_8() {
            CharClass { narrow: narrow & ByteSet::ASCII, wide }
        } else {
            CharClass { narrow, wide: WideMembers::None }
        }
    }

    fn dot(&self, takes_newline: bool) -> CharClass {
        self.fitted(if takes_newline { ByteSet::ALL } else { !ByteSet::of(*b"\n") }, WideMembers::All)
    }

    fn class(&self, opcode: u8, cursor: &mut CodeCursor) -> Option<CharClass> {
        let set = |cursor: &mut CodeCursor| cursor.array().map(|bits| ByteSet::from_bits(&bits));
        let (narrow, wide) = match opcode {
            ONIG_DOT | ONIG_ANY => return Some(self.dot(opcode == ONIG_ANY)),
            ONIG_ASCII_WORD | ONIG_NOT_ASCII_WORD => (ByteSet::WORD, WideMembers::None),
            ONIG_WORD | ONIG_NOT_WORD => {
                (ByteSet::WORD, WideMembers::Some { codes: Rc::new(CodeSet::Word), is_negated: false })
            }
            // These two go by a character's first byte.
            ONIG_IN_SET | ONIG_NOT_IN_SET => match set(cursor)? {
                bytes if bytes.is_within(ByteSet::ASCII) || !self.is_utf_8() => (bytes, WideMembers::None),
                bytes => (bytes, (!bytes).is_within(ByteSet::ASCII).then_some(WideMembers::All)?),
            },
            ONIG_IN_RANGES | ONIG_NOT_IN_RANGES => (ByteSet::NONE, ranges(cursor)?),
            ONIG_IN_EITHER | ONIG_IN_NEITHER => (set(cursor)?, ranges(cursor)?),
            _ => return None,
        };
        if !matches!(opcode, ONIG_NOT_IN_SET..=ONIG_IN_NEITHER | ONIG_NOT_WORD | ONIG_NOT_ASCII_WORD) {
            return Some(self.fitted(narrow, wide));
        }
        let others = match wide {
            WideMembers::None => WideMembers::All,
            WideMembers::All => WideMembers::None,
            WideMembers::Some { codes, .. } => WideMembers::Some { codes, is_negated: true },
        };
        Some(self.fitted(!narrow, others))
    }

    fn assertion(&self, opcode: u8) -> Option<Assertion> {
        Some(match opcode {
            ONIG_TEXT_START => Assertion::TextStart,
            ONIG_TEXT_END => Assertion::TextEnd,
            ONIG_LINE_START => Assertion::LineStart,
            ONIG_LINE_END => Assertion::LineEnd,
            ONIG_LAST_LINE_END => Assertion::LastLineEnd,
            ONIG_ORIGIN => Assertion::Origin,
            ONIG_BOUNDARY | ONIG_NOT_BOUNDARY | ONIG_ASCII_BOUNDARY | ONIG_NOT_ASCII_BOUNDARY => Assertion::Boundary {
                is_wanted: matches!(opcode, ONIG_BOUNDARY | ONIG_ASCII_BOUNDARY),
                is_unicode: self.is_utf_8() && matches!(opcode, ONIG_BOUNDARY | ONIG_NOT_BOUNDARY),
            },
            _ => return None,
        })
    }
}

fn text(opcode: u8, cursor: &mut CodeCursor) -> Option<Step> {
    let bytes = match opcode {
        ONIG_BYTES_1..=ONIG_BYTES_5 => cursor.bytes(usize::from(opcode - ONIG_BYTES_1) + 1),
        ONIG_PAIRS_1..=ONIG_PAIRS_3 => cursor.bytes(2 * (usize::from(opcode - ONIG_PAIRS_1) + 1)),
        ONIG_FOLDED_BYTE => cursor.bytes(1),
        ONIG_BYTES | ONIG_FOLDED => cursor.counted(1),
        ONIG_PAIRS => cursor.counted(2),
        ONIG_TRIPLES => cursor.counted(3),
        ONIG_CHARACTERS => cursor.length().and_then(|size| cursor.counted(size)),
        _ => None,
    };
    let bytes = bytes.filter(|bytes| !bytes.is_empty())?;
    if matches!(opcode, ONIG_FOLDED_BYTE | ONIG_FOLDED) {
        (!bytes.iter().any(u8::is_ascii_uppercase)).then(|| Step::Folded(bytes.into()))
    } else {
        Some(Step::Text(bytes.into()))
    }
}

/// The operand has a count, and then the bounds of each range.
fn ranges(cursor: &mut CodeCursor) -> Option<WideMembers> {
    let mut table = CodeCursor { code: cursor.counted(1)?, at: 0 };
    let all = (0..table.length()?).map(|_| Some([table.length()? as u32, table.length()? as u32]));
    let mut all = all.collect::<Option<Vec<_>>>()?;
    all.retain(|&[first, last]| last >= WIDE_CODES[0] && first <= WIDE_CODES[1]);
    Some(match all[..] {
        [] => WideMembers::None,
        [[first, last]] if first <= WIDE_CODES[0] && last >= WIDE_CODES[1] => WideMembers::All,
        _ => WideMembers::Some { codes: Rc::new(CodeSet::Ranges(all.into())), is_negated: false },
    })
}

/// A group that can be opened only once was unset before, so nothing need be saved for it. A mark then takes on the
/// undoing that its cut will drop.
fn simplify_undoing(RegexProgram { steps, groups, .. }: &mut RegexProgram) {
    let (mut openings, mut loop_start) = (vec![0_u32; *groups], usize::MAX);
    let group_of =
        |cell: Cell| Some(usize::from(cell / 2)).filter(|group| (1..*groups).contains(group) && cell.is_multiple_of(2));
    for (index, step) in steps.iter().enumerate().rev() {
        loop_start = loop_start.min(step.target().filter(|&target| target <= index).unwrap_or(usize::MAX));
        if let Step::Store { cell, .. } = *step
            && let Some(group) = group_of(cell)
        {
            openings[group] += if index >= loop_start { 2 } else { 1 };
        }
    }
    for index in 0..steps.len() {
        match &mut steps[index] {
            Step::Store { cell, undo } if !undo.is_empty() && group_of(*cell).is_some_and(|it| openings[it] == 1) => {
                *undo = Undo { restored: Vec::new(), cleared: vec![*cell + 1] };
            }
            &mut Step::Cut(mark) => {
                let [Step::Mark { undo: all, .. }, within @ ..] = &mut steps[mark..index] else { unreachable!() };
                for step in within {
                    if let Step::Store { cell, undo } = step
                        && usize::from(*cell) < 2 * *groups
                    {
                        all.restored.extend(&undo.restored);
                        all.cleared.extend(&undo.cleared);
                    }
                }
                all.restored.sort_unstable();
                all.restored.dedup();
            }
            _ => {}
        }
    }
}
