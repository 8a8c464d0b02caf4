//! The steps that read characters. The text is valid, so in UTF-8 most classes can be matched a byte at a time.

use super::*;
use crate::regexp::program::{Assertion, CharRun};
use crate::regexp::sets::{CharClass, WideMembers};
use vm::Charset;

/// The bit that a small letter has, and its capital lacks.
const CASE_BIT: i32 = 0x20;
/// A run's first characters are matched without a loop, if they are this few.
const UNROLLED: u32 = 4;
/// How much of a literal text is compared for one unit of fuel.
const BYTES_PER_STEP: usize = 64;

impl<'a> RegexEmitter<'a> {
    pub(super) fn is_utf_8(&self) -> bool {
        self.analysis.program.charset == Charset::Utf8
    }

    /// The entry for the byte in `T0`, in the table that has this set, and the set's bit.
    pub(super) fn table_entry(&mut self, set: ByteSet) -> (Pointer, u8) {
        let place = self.around.tables.place(set, self.around.scratch);
        self.lacks_table |= place.is_none();
        let (offset, bit) = place.unwrap_or((0, 1));
        (SCRATCH.at(offset).indexed(T0, 1), bit)
    }

    /// Jumps if whether the set has the byte at the position is `if_member`. There must be a byte.
    pub(super) fn jump_on_byte(&mut self, set: ByteSet, if_member: bool, to: Label) {
        if set == ByteSet::NONE || set == ByteSet::ALL {
            return if (set == ByteSet::ALL) == if_member {
                self.masm.jump(to)
            };
        }
        let ranges = [(set.as_range(), true), ((!set).as_range(), false)];
        let shortest =
            ranges.into_iter().filter_map(|(range, is_set)| Some((range?, is_set))).min_by_key(|it| it.0.len());
        let is_member = if let Some((range, is_set)) = shortest {
            let (first, last) = range.into_inner();
            let is_within = if first == last || first == 0 || last == u8::MAX {
                let bound = if first == 0 { last } else { first };
                self.masm.compare_immediate(Byte, POSITION.at(0), (bound as i8).into());
                if first == last {
                    Equal
                } else if first == 0 {
                    BelowOrEqual
                } else {
                    AboveOrEqual
                }
            } else {
                self.masm.load(Byte, T0, POSITION.at(0));
                self.add(T0, -i32::from(first));
                self.masm.compare_immediate(Word, T0, (last - first).into());
                BelowOrEqual
            };
            if is_set { is_within } else { !is_within }
        } else {
            let (entry, bit) = self.table_entry(set);
            self.masm.load(Byte, T0, POSITION.at(0));
            self.masm.test(entry, bit.into());
            NotEqual
        };
        self.masm.jump_if(if if_member { is_member } else { !is_member }, to);
    }

    /// Jumps away unless one of these is next.
    pub(super) fn expect(&mut self, wanted: Upcoming, otherwise: Label) {
        let passed = self.masm.near_label();
        let tests_byte = !self.known.bytes.is_within(wanted.bytes);
        if self.known.end && (tests_byte || !wanted.end) {
            self.jump_if_compared(POSITION, AboveOrEqual, END, if wanted.end { passed } else { otherwise });
        }
        if tests_byte {
            self.jump_on_byte(wanted.bytes, false, otherwise);
        }
        self.masm.bind(passed);
        self.known = self.known & wanted;
    }

    fn expect_length(&mut self, length: usize, fail: Label) {
        if length == 1 {
            self.expect(Upcoming::byte_in(ByteSet::ALL), fail);
        } else {
            self.masm.address_of(T0, POSITION.at(length as i32));
            self.jump_if_compared(T0, Above, END, fail);
        }
    }

    /// Comparing a long text costs as much as many steps.
    fn pay_for(&mut self, bytes: &[u8]) {
        if bytes.len() >= BYTES_PER_STEP {
            self.add(FUEL, -((bytes.len() / BYTES_PER_STEP) as i32));
        }
    }

    pub(super) fn text(&mut self, bytes: &[u8], fail: Label) {
        self.pay_for(bytes);
        self.expect_length(bytes.len(), fail);
        let checked = usize::from(self.known.bytes.is_within(ByteSet::of([bytes[0]])));
        if bytes.len() < 4 {
            for (offset, &byte) in (0..).zip(bytes).skip(checked) {
                self.masm.compare_immediate(Byte, POSITION.at(offset), (byte as i8).into());
                self.masm.jump_if(NotEqual, fail);
            }
        } else {
            // The last four bytes may overlap those before.
            for offset in (checked..bytes.len()).step_by(4).map(|offset| offset.min(bytes.len() - 4)) {
                let four = i32::from_ne_bytes(std::array::from_fn(|index| bytes[offset + index]));
                self.masm.compare_immediate(Half, POSITION.at(offset as i32), four);
                self.masm.jump_if(NotEqual, fail);
            }
        }
        self.add(POSITION, bytes.len() as i32);
    }

    /// A character beyond ASCII can fold to letters in it, though never to more than its own length, nor to anything else
    /// there.
    pub(super) fn folded(&mut self, bytes: &'a [u8], fail: Label) {
        self.pay_for(bytes);
        let flags = self.around.regex.folding();
        let query = move || Query::Folded { bytes: bytes.into(), flags };
        if self.is_utf_8() && !bytes.is_ascii() {
            return self.inquire(query(), fail);
        }
        let done = self.masm.far_label();
        let other_letter = if self.is_utf_8() {
            self.out_of_line(move |emitter| {
                emitter.masm.test(T0, 0x80);
                emitter.masm.conclude_if(Equal, fail);
                emitter.inquire(query(), fail);
                emitter.masm.jump(done);
            })
        } else {
            fail
        };
        self.expect_length(bytes.len(), fail);
        for (offset, &byte) in (0..).zip(bytes) {
            if byte.is_ascii_lowercase() {
                self.masm.load(Byte, T0, POSITION.at(offset));
                self.masm.compute_immediate(Arithmetic::Or, Half, T0, CASE_BIT);
                self.masm.compare_immediate(Half, T0, byte.into());
            } else {
                self.masm.compare_immediate(Byte, POSITION.at(offset), (byte as i8).into());
            }
            self.masm.jump_if(NotEqual, if byte.is_ascii_lowercase() { other_letter } else { fail });
        }
        self.add(POSITION, bytes.len() as i32);
        self.masm.bind(done);
    }

    /// On the way to `fail`, the position is as it was.
    pub(super) fn one(&mut self, class: &'a CharClass, fail: Label) {
        if class.wide == WideMembers::None || self.known.bytes.is_within(ByteSet::ASCII) {
            self.expect(Upcoming::byte_in(class.narrow), fail);
            self.add(POSITION, 1);
        } else {
            let done = self.masm.far_label();
            let other = self.out_of_line(move |emitter| {
                emitter.wide_member(class, fail);
                emitter.masm.jump(done);
            });
            self.expect_length(1, fail);
            self.expect(Upcoming::byte_in(class.narrow), other);
            self.add(POSITION, 1);
            self.masm.bind(done);
        }
        self.known = Upcoming::ANYTHING;
    }

    /// Takes a character that is not among the class's narrow ones.
    fn wide_member(&mut self, class: &CharClass, fail: Label) {
        self.jump_on_byte(ByteSet::ASCII, true, fail);
        if let WideMembers::Some { codes, is_negated } = &class.wide {
            let codes = self.around.tables.codes.share(codes);
            return self.inquire(Query::Member { codes, is_negated: *is_negated }, fail);
        }
        let (again, done) = (self.here(), self.masm.near_label());
        self.add(POSITION, 1);
        self.jump_if_compared(POSITION, AboveOrEqual, END, done);
        self.jump_on_byte(ByteSet::CONTINUING, true, again);
        self.masm.bind(done);
    }

    fn times(&mut self, count: u32, mut body: impl FnMut(&mut Self)) {
        if count <= UNROLLED {
            return (0..count).for_each(|_| body(self));
        }
        self.masm.mov_immediate(COUNT, count.into());
        let again = self.here();
        self.known = Upcoming::ANYTHING;
        body(self);
        self.masm.compute_checked_immediate(Arithmetic::Sub, COUNT, 1);
        self.masm.jump_if(NotEqual, again);
    }

    pub(super) fn run(&mut self, index: usize, run: &'a CharRun, fail: Label) {
        let CharRun { ref class, least, most, .. } = *run;
        if least > UNROLLED {
            self.add(FUEL, -(least as i32));
        }
        self.times(least, |emitter| emitter.one(class, fail));
        self.known = Upcoming::ANYTHING;
        self.masm.mov(FROM, POSITION);
        match most.map(|most| most - least) {
            Some(0) => {}
            Some(more) => {
                let done = self.masm.far_label();
                self.times(more, |emitter| emitter.one(class, done));
                self.masm.bind(done);
            }
            None => self.take_all(class),
        }
        // Each byte pays for being given back too.
        self.masm.compute(Arithmetic::Add, FUEL, FROM);
        self.masm.compute_checked(Arithmetic::Sub, FUEL, POSITION);
        self.masm.jump_if(Less, self.give_up);
        if self.analysis.stays_open(index) {
            self.leave_open(index, fail);
        }
    }

    fn take_all(&mut self, class: &'a CharClass) {
        let is_mixed = matches!(class.wide, WideMembers::Some { .. });
        let bytes = if is_mixed { class.narrow } else { class.bytes() };
        if bytes == ByteSet::ALL {
            return self.masm.mov(POSITION, END);
        }
        let (test, done) =
            (self.masm.near_label(), if is_mixed { self.masm.far_label() } else { self.masm.near_label() });
        self.masm.jump(test);
        let again = self.here();
        self.add(POSITION, 1);
        self.masm.bind(test);
        self.jump_if_compared(POSITION, AboveOrEqual, END, done);
        self.jump_on_byte(bytes, true, again);
        if is_mixed {
            self.wide_member(class, done);
            self.masm.jump(test);
        }
        self.masm.bind(done);
    }

    /// One entry stands for every shorter run. Failing back to it finds the next at which what follows could match.
    fn leave_open(&mut self, index: usize, fail: Label) {
        let wanted = self.analysis.first[index + 1].bytes & self.analysis.program.heads();
        self.add(TOP, -2 * WORD);
        self.masm.store(Word, TOP.at(WORD), FROM);
        let onward = self.here();
        self.masm.store(Word, TOP.at(0), POSITION);
        self.postpone(self.retries[index], move |emitter| {
            let exhausted = emitter.masm.near_label();
            emitter.masm.load(Word, POSITION, TOP.at(0));
            emitter.masm.load(Word, FROM, TOP.at(WORD));
            let again = emitter.here();
            emitter.jump_if_compared(POSITION, BelowOrEqual, FROM, exhausted);
            emitter.add(POSITION, -1);
            emitter.jump_on_byte(wanted, false, again);
            emitter.masm.jump(onward);
            emitter.masm.bind(exhausted);
            emitter.add(TOP, 2 * WORD);
            emitter.masm.jump(fail);
        });
    }

    pub(super) fn back(&mut self, count: u32, fail: Label) {
        if !self.is_utf_8() {
            self.add(POSITION, -(count as i32));
            return self.jump_if_compared(POSITION, Less, START, fail);
        }
        self.times(count, |emitter| {
            let again = emitter.here();
            emitter.jump_if_compared(POSITION, BelowOrEqual, START, fail);
            emitter.add(POSITION, -1);
            emitter.jump_on_byte(ByteSet::CONTINUING, true, again);
        });
    }

    /// Each group is paid for, since a comparison that fails can be as long as one that succeeds.
    pub(super) fn same_as(&mut self, groups: &[Cell], folds: bool, fail: Label) {
        let looks_back = |step: &Step| matches!(step, Step::Assert(Assertion::LineStart | Assertion::Boundary { .. }));
        let (is_utf_8, looks_back) = (self.is_utf_8(), self.analysis.program.steps.iter().any(looks_back));
        for &group in groups {
            let unset = self.masm.near_label();
            self.masm.compare_immediate(Word, cell(2 * group + 1), 0);
            self.masm.jump_if(Equal, unset);
            self.masm.compute(Arithmetic::Add, FUEL, cell(2 * group));
            self.masm.compute(Arithmetic::Sub, FUEL, cell(2 * group + 1));
            self.masm.bind(unset);
        }
        self.burn_fuel();
        self.inquire(Query::SameAs { groups: groups.into(), folds, is_utf_8, looks_back }, fail);
    }
}
