//! The steps that test the position.

use super::*;
use crate::regexp::program::Assertion;

impl RegexEmitter<'_> {
    pub(super) fn assert(&mut self, assertion: Assertion, fail: Label) {
        let line_end = Upcoming { bytes: ByteSet::of(*b"\n"), end: true };
        match assertion {
            Assertion::TextStart => self.jump_if_compared(POSITION, NotEqual, START, fail),
            Assertion::TextEnd => self.jump_if_compared(POSITION, NotEqual, END, fail),
            Assertion::Origin => self.jump_if_compared(POSITION, NotEqual, ORIGIN, fail),
            Assertion::LineEnd => self.expect(line_end, fail),
            Assertion::LastLineEnd => {
                self.expect(line_end, fail);
                self.masm.address_of(T0, POSITION.at(1));
                self.jump_if_compared(T0, Below, END, fail);
            }
            // No line starts after the last newline.
            Assertion::LineStart => {
                let passed = self.masm.near_label();
                self.jump_if_compared(POSITION, Equal, START, passed);
                self.masm.compare_immediate(Byte, POSITION.at(-1), b'\n'.into());
                self.masm.jump_if(NotEqual, fail);
                self.jump_if_compared(POSITION, Equal, END, fail);
                self.masm.bind(passed);
            }
            Assertion::Boundary { is_wanted, is_unicode } => self.boundary(is_wanted, is_unicode, fail),
        }
    }

    fn boundary(&mut self, is_wanted: bool, is_unicode: bool, fail: Label) {
        let ((entry, bit), done) = (self.table_entry(ByteSet::WORD), self.masm.far_label());
        let wide = is_unicode.then(|| {
            self.out_of_line(move |emitter| {
                emitter.inquire(Query::Boundary { is_wanted }, fail);
                emitter.masm.jump(done);
            })
        });
        self.masm.mov_immediate(T1, 0);
        for (edge, offset) in [(START.into(), -1), (MachineOperand::from(END), 0)] {
            let outside = self.masm.near_label();
            self.jump_if_compared(POSITION, Equal, edge, outside);
            self.masm.load(Byte, T0, POSITION.at(offset));
            if let Some(wide) = wide {
                self.masm.test(T0, 0x80);
                self.masm.conclude_if(NotEqual, wide);
            }
            self.masm.load(Byte, T0, entry);
            self.masm.compute(Arithmetic::Xor, T1, T0);
            self.masm.bind(outside);
        }
        self.masm.test(T1, bit.into());
        self.masm.conclude_if(if is_wanted { Equal } else { NotEqual }, fail);
        self.masm.bind(done);
    }
}
