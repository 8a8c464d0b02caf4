//! From steps to machine code: the search, choices, and failing.
//!
//! A step that leaves something to undo or to try pushes what that needs, and has a piece of code out of line that does
//! it. Most failures know that piece, and jump straight to it.
#![forbid(unsafe_code)]

mod assertions;
mod characters;

use std::mem::offset_of;

use super::analysis::{RegexAnalysis, Retreat};
use super::inquiry::{Inquiry, Query};
use super::program::{Cell, MarkPurpose, Step, Undo};
use super::scratch::{Scratch, SetIndex, ending};
use super::sets::{ByteSet, Upcoming};
use backend::masm::Condition::{Above, AboveOrEqual, Below, BelowOrEqual, Equal, Less, NotEqual};
use backend::masm::Register::{Argument, T0, T1};
use backend::masm::{Arithmetic, Condition, MachineOperand, MacroAssembler, Masm, Pointer, Register};
use backend::{Fixed, Label};
use ir::Width::{Byte, Half, Word};
use vm::Regex;

/// Tries each start from the position up to the stop. It gives the end of a match, or one of `ending`.
pub type NativeSearch = unsafe extern "C" fn(scratch: *mut Scratch, position: usize, end: usize, stop: usize) -> usize;

const SCRATCH: Register = Register::Value(0);
const POSITION: Register = Register::Value(1);
const END: Register = Register::Value(2);
/// The top of the stack of open choices.
const TOP: Register = Register::Value(3);
const FUEL: Register = Register::Value(4);
// These two last only within a step, but survive an inquiry.
const FROM: Register = Register::Value(5);
const COUNT: Register = Register::Value(6);
const _: () = assert!(Masm::VOLATILE_VALUES > 6);

const WORD: i32 = size_of::<usize>() as i32;
const START: Pointer = SCRATCH.at(offset_of!(Scratch, start) as i32);
const ORIGIN: Pointer = SCRATCH.at(offset_of!(Scratch, origin) as i32);
const ATTEMPT: Pointer = SCRATCH.at(offset_of!(Scratch, attempt) as i32);
const STOP: Pointer = SCRATCH.at(offset_of!(Scratch, stop) as i32);
const FUEL_LEFT: Pointer = SCRATCH.at(offset_of!(Scratch, fuel) as i32);
const BASE: Pointer = SCRATCH.at(offset_of!(Scratch, base) as i32);
const FLOOR: Pointer = SCRATCH.at(offset_of!(Scratch, floor) as i32);

fn cell(index: Cell) -> Pointer {
    SCRATCH.at(offset_of!(Scratch, cells) as i32 + WORD * i32::from(index))
}

/// Where the next attempt begins, after one has failed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Advance {
    Character,
    Line,
}

/// What the code refers to.
pub struct Surroundings<'a> {
    pub regex: Regex,
    pub scratch: &'a mut Scratch,
    pub tables: &'a mut SetIndex,
    /// The routine that calls `inquiry::answer`.
    pub inquiring: Fixed,
}

pub struct NativeRegex {
    pub code: Vec<u8>,
    #[expect(clippy::vec_box, reason = "the code has their addresses")]
    pub inquiries: Vec<Box<Inquiry>>,
}

type Postponed<'a> = Box<dyn FnOnce(&mut RegexEmitter<'a>) + 'a>;

struct RegexEmitter<'a> {
    masm: Masm,
    analysis: &'a RegexAnalysis<'a>,
    around: Surroundings<'a>,
    /// The start of each step, and the code that failing back to it runs.
    entries: Vec<Label>,
    retries: Vec<Label>,
    bottom: Label,
    popped: Label,
    give_up: Label,
    overflow: Label,
    growth: i32,
    /// What the tests since the last jump's target have shown of the text.
    known: Upcoming,
    postponed: Vec<Postponed<'a>>,
    #[expect(clippy::vec_box, reason = "the code has their addresses")]
    inquiries: Vec<Box<Inquiry>>,
    lacks_table: bool,
}

/// `None` if the tables are full.
pub fn emit<'a>(
    mut masm: Masm,
    analysis: &'a RegexAnalysis,
    advance: Advance,
    around: Surroundings<'a>,
) -> Option<NativeRegex> {
    let steps = &analysis.program.steps;
    masm.reserve(4 * steps.len());
    let [entries, retries] = [(); 2].map(|()| steps.iter().map(|_| masm.far_label()).collect());
    let [bottom, popped, give_up, overflow] = [(); 4].map(|()| masm.far_label());
    let mut emitter = RegexEmitter {
        masm,
        analysis,
        around,
        entries,
        retries,
        bottom,
        popped,
        give_up,
        overflow,
        growth: analysis.growth() as i32,
        known: Upcoming::ANYTHING,
        postponed: Vec::new(),
        inquiries: Vec::new(),
        lacks_table: false,
    };
    emitter.search(advance);
    emitter.steps();
    while let Some(piece) = emitter.postponed.pop() {
        emitter.known = Upcoming::ANYTHING;
        piece(&mut emitter);
    }
    (!emitter.lacks_table).then(|| NativeRegex { code: emitter.masm.finish(), inquiries: emitter.inquiries })
}

impl<'a> RegexEmitter<'a> {
    fn add(&mut self, register: Register, amount: i32) {
        self.masm.compute_immediate(Arithmetic::Add, Word, register, amount);
    }

    fn jump_if_compared(&mut self, a: Register, condition: Condition, b: impl Into<MachineOperand>, to: Label) {
        self.masm.compare(a, b);
        self.masm.jump_if(condition, to);
    }

    fn here(&mut self) -> Label {
        let label = self.masm.far_label();
        self.masm.bind(label);
        label
    }

    /// Has `piece` emitted after all the steps, at `label`.
    fn postpone(&mut self, label: Label, piece: impl FnOnce(&mut Self) + 'a) {
        self.postponed.push(Box::new(move |emitter| {
            emitter.masm.bind(label);
            piece(emitter);
        }));
    }

    fn out_of_line(&mut self, piece: impl FnOnce(&mut Self) + 'a) -> Label {
        let label = self.masm.far_label();
        self.postpone(label, piece);
        label
    }

    fn finish_with(&mut self, ending: usize) {
        self.masm.mov_immediate(T0, ending as i64);
        self.masm.ret();
    }

    fn push(&mut self, register: Register) {
        self.add(TOP, -WORD);
        self.masm.store(Word, TOP.at(0), register);
    }

    fn pop(&mut self, register: Register) {
        self.masm.load(Word, register, TOP.at(0));
        self.add(TOP, WORD);
    }

    fn burn_fuel(&mut self) {
        self.masm.compute_checked_immediate(Arithmetic::Sub, FUEL, 1);
        self.masm.jump_if(Less, self.give_up);
    }

    fn label_of(&self, retreat: Retreat) -> Label {
        match retreat {
            Retreat::Bottom => self.bottom,
            Retreat::To(step) => self.retries[step],
            Retreat::Popped => self.popped,
        }
    }

    /// All that comes before an attempt's first step. The ways to end come first, where short jumps reach them.
    fn search(&mut self, advance: Advance) {
        let program = self.analysis.program;
        let (scan, none) = (self.masm.far_label(), self.masm.far_label());
        self.masm.mov_all([SCRATCH, POSITION, END, COUNT].into_iter().zip((0..).map(Argument)));
        self.masm.store(Word, STOP, COUNT);
        self.masm.load(Word, TOP, BASE);
        self.masm.load(Word, FUEL, FUEL_LEFT);
        for group in 1..program.groups as Cell {
            let is_always_set = |step: &Step| *step == Step::Store { cell: 2 * group, undo: Undo::default() };
            if !program
                .steps
                .iter()
                .zip(&self.analysis.retreats)
                .any(|(step, way)| way.is_some() && is_always_set(step))
            {
                self.masm.store_immediate(Word, cell(2 * group + 1), 0);
            }
        }
        self.masm.jump(scan);

        self.masm.bind(self.give_up);
        self.finish_with(ending::GAVE_UP);
        self.masm.bind(self.overflow);
        self.finish_with(ending::OVERFLOWED);
        self.masm.bind(none);
        self.masm.store(Word, FUEL_LEFT, FUEL);
        self.finish_with(ending::MISMATCH);
        self.masm.bind(self.popped);
        self.pop(T0);
        self.masm.jump_through(T0);

        self.masm.bind(self.bottom);
        self.masm.load(Word, POSITION, ATTEMPT);
        self.burn_fuel();
        let again = self.here();
        self.add(POSITION, 1);
        self.jump_if_compared(POSITION, AboveOrEqual, STOP, none);
        if advance == Advance::Line {
            self.masm.compare_immediate(Byte, POSITION.at(-1), b'\n'.into());
            self.masm.jump_if(NotEqual, again);
            self.masm.bind(scan);
        } else {
            self.masm.bind(scan);
            self.skip_to_candidate(none);
        }
        self.masm.store(Word, ATTEMPT, POSITION);
        if program.moves_start() {
            self.masm.store(Word, cell(0), POSITION);
        }
        self.agree_with(0, Retreat::Bottom);
    }

    /// Passes over the positions at which the first step would fail. The present one is before the stop.
    fn skip_to_candidate(&mut self, none: Label) {
        let Upcoming { bytes, end } = self.analysis.first[0];
        let bytes = bytes & self.analysis.program.heads();
        if bytes == ByteSet::ALL {
            return;
        }
        let (found, test) = (self.masm.far_label(), self.masm.near_label());
        let exhausted = if end {
            self.out_of_line(move |emitter| {
                emitter.jump_if_compared(POSITION, Below, STOP, found);
                emitter.masm.jump(none);
            })
        } else {
            none
        };
        self.masm.mov(COUNT, END);
        self.masm.compare(COUNT, STOP);
        self.masm.mov_if(Above, COUNT, STOP);
        self.masm.jump(test);
        let again = self.here();
        self.add(POSITION, 1);
        self.masm.bind(test);
        self.jump_if_compared(POSITION, AboveOrEqual, COUNT, exhausted);
        self.jump_on_byte(bytes, false, again);
        self.masm.bind(found);
        self.known = Upcoming { bytes, end };
    }

    fn steps(&mut self) {
        let (analysis, steps) = (self.analysis, &self.analysis.program.steps);
        let mut is_target = vec![false; steps.len()];
        steps.iter().filter_map(Step::target).for_each(|target| is_target[target] = true);
        for (index, step) in steps.iter().enumerate() {
            let (Some(before), Some(after)) = (analysis.retreats[index], analysis.retreat_after(index)) else {
                continue;
            };
            self.masm.bind(self.entries[index]);
            if is_target[index] {
                self.known = Upcoming::ANYTHING;
            }
            self.step(index, step, before);
            if step.goes_on() {
                self.agree_with(index + 1, after);
            }
        }
    }

    fn step(&mut self, index: usize, step: &'a Step, retreat: Retreat) {
        let fail = self.label_of(retreat);
        match *step {
            Step::Text(ref bytes) => self.text(bytes, fail),
            Step::Folded(ref bytes) => self.folded(bytes, fail),
            Step::Rarities(ref foldings) => {
                let (foldings, flags) = (self.around.tables.foldings.share(foldings), self.around.regex.folding());
                self.inquire(Query::Rarities { foldings, flags }, fail);
            }
            Step::One(ref class) => self.one(class, fail),
            Step::Run(ref run) => self.run(index, run, fail),
            Step::SameAs { ref groups, folds } => self.same_as(groups, folds, fail),
            Step::Back(count) => self.back(count, fail),
            Step::Assert(assertion) => return self.assert(assertion, fail),
            Step::Choice(other) => return self.choice(index, other, retreat),
            Step::Jump(target) => self.go(index, target, retreat),
            Step::IfEmpty { cell: start, exit } => {
                let exit = exit.map_or(self.give_up, |exit| self.way_to(index, exit, retreat));
                return self.jump_if_compared(POSITION, Equal, cell(start), exit);
            }
            Step::Store { cell: to, ref undo } => {
                self.prepare_undoing(index, undo, fail);
                return self.masm.store(Word, cell(to), POSITION);
            }
            Step::Mark { cell: to, ref undo, purpose } => {
                self.prepare_undoing(index, undo, fail);
                if purpose == MarkPurpose::Lookahead {
                    self.masm.store(Word, cell(to + 1), POSITION);
                }
                return self.masm.store(Word, cell(to), TOP);
            }
            Step::Cut(mark) => {
                let Step::Mark { cell: from, purpose, .. } = self.analysis.program.steps[mark] else { unreachable!() };
                self.masm.load(Word, TOP, cell(from));
                if purpose == MarkPurpose::Lookahead {
                    self.masm.load(Word, POSITION, cell(from + 1));
                }
            }
            Step::Pass => return,
            Step::Fail => self.masm.jump(fail),
            Step::GiveUp => self.masm.jump(self.give_up),
            Step::Accept => {
                self.masm.mov(T0, POSITION);
                self.masm.ret();
            }
        }
        self.known = Upcoming::ANYTHING;
    }

    /// Leaves on the stack what that step expects there.
    fn agree_with(&mut self, step: usize, retreat: Retreat) {
        if self.analysis.retreats[step] != Some(retreat) {
            self.masm.address_of_label(T0, self.label_of(retreat));
            self.push(T0);
        }
    }

    /// Only a jump back can make a match long or its stack deep, so that is where both are checked.
    fn go(&mut self, from: usize, to: usize, retreat: Retreat) {
        self.agree_with(to, retreat);
        if to <= from {
            self.burn_fuel();
            if self.analysis.retreats[to] == Some(Retreat::Popped) {
                self.masm.address_of(T0, TOP.at(-self.growth));
                self.jump_if_compared(T0, Below, FLOOR, self.overflow);
            }
        }
        self.masm.jump(self.entries[to]);
    }

    /// A label that does what `go` does.
    fn way_to(&mut self, from: usize, to: usize, retreat: Retreat) -> Label {
        if to > from && self.analysis.retreats[to] == Some(retreat) {
            self.entries[to]
        } else {
            self.out_of_line(move |emitter| emitter.go(from, to, retreat))
        }
    }

    fn choice(&mut self, index: usize, other: usize, retreat: Retreat) {
        let wanted = self.analysis.first[index + 1];
        if !self.known.is_within(wanted) {
            let other = self.way_to(index, self.analysis.past_choices_within(other, wanted), retreat);
            self.expect(wanted, other);
        }
        if self.analysis.stays_open(index) {
            self.push(POSITION);
            self.postpone(self.retries[index], move |emitter| {
                emitter.pop(POSITION);
                if emitter.analysis.has_many_ways(other) {
                    emitter.expect(emitter.analysis.first[other], emitter.label_of(retreat));
                }
                if other > index {
                    emitter.burn_fuel();
                }
                emitter.go(index, other, retreat);
            });
        }
    }

    fn prepare_undoing(&mut self, index: usize, undo: &'a Undo, fail: Label) {
        if undo.is_empty() {
            return;
        }
        for &saved in &undo.restored {
            self.masm.load(Word, T0, cell(saved));
            self.push(T0);
        }
        self.postpone(self.retries[index], move |emitter| {
            for &saved in undo.restored.iter().rev() {
                emitter.pop(T0);
                emitter.masm.store(Word, cell(saved), T0);
            }
            undo.cleared.iter().for_each(|&unset| emitter.masm.store_immediate(Word, cell(unset), 0));
            emitter.masm.jump(fail);
        });
    }

    /// Moves to the position that the answer gives.
    fn inquire(&mut self, query: Query, fail: Label) {
        let index = self.inquiries.iter().position(|inquiry| inquiry.query == query).unwrap_or_else(|| {
            let (charset, scratch) = (self.around.regex.charset_table(), std::ptr::from_ref(self.around.scratch));
            self.inquiries.push(Box::new(Inquiry { query, charset, scratch }));
            self.inquiries.len() - 1
        });
        self.masm.mov_immediate(T0, std::ptr::from_ref(&*self.inquiries[index]).expose_provenance() as i64);
        self.masm.mov(T1, POSITION);
        self.masm.call_from_leaf(self.around.inquiring);
        self.masm.compare_immediate(Word, T0, ending::GAVE_UP as i32);
        self.masm.jump_if(Below, fail);
        self.masm.jump_if(Equal, self.give_up);
        self.masm.mov(POSITION, T0);
    }
}
