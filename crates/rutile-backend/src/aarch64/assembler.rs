//! The buffer of instructions, and the fewest that give a constant, an address or arithmetic with a number.
//!
//! What does not fit an instruction goes through `x16`. Nothing here changes the flags unless its operation does.

use std::cell::Cell;

use super::encode::{Alu, Direction, Insn, Rest};
use super::jumps::Labels;
use super::operand::{Addend, Bitmask, Data, Mem, Reg, Second, Shift, Size};
use super::relative::{Relative, page_of};
use super::{PATCH_SIZE, SP, X16, X17, ZERO, fuse};
use crate::target::{CodeOffset, Label};

/// The address `base + (index << shift) + offset`, which may be more than an instruction can say.
#[derive(Clone, Copy)]
pub struct Effective {
    pub base: Reg,
    pub index: Option<(Reg, u8)>,
    pub offset: i32,
}

impl Reg {
    pub fn at(self, offset: i32) -> Effective {
        Effective { base: self, index: None, offset }
    }
}

pub struct Assembler {
    /// The address of the code space.
    pub(super) base: usize,
    origin: CodeOffset,
    pub(super) words: Vec<u32>,
    /// The last instruction, as long as nothing can lead in after it.
    pub(super) last: Cell<Option<Insn>>,
    pub(super) labels: Labels,
    /// Where the native call that is being made returns to.
    pub(super) returning: Option<Label>,
}

impl Assembler {
    /// For code that will be at `origin` in the code space that starts at address `base`.
    pub fn new(base: usize, origin: CodeOffset) -> Self {
        let (last, labels, returning) = Default::default();
        Self { base, origin, words: Vec::with_capacity(64), last, labels, returning }
    }

    /// Whoever asks may jump there, so the instructions on either side stay apart.
    pub fn position(&self) -> CodeOffset {
        self.last.set(None);
        self.origin + PATCH_SIZE * self.words.len()
    }

    /// The address of the next instruction.
    pub fn here(&self) -> i64 {
        self.address(self.position())
    }

    pub fn address(&self, at: CodeOffset) -> i64 {
        self.base as i64 + i64::from(at.0)
    }

    pub fn finish(self) -> Vec<u8> {
        assert!(self.labels.are_settled(), "a jump's label was never bound");
        self.words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    /// Adds exactly this word, exactly here.
    pub fn put(&mut self, word: u32) {
        self.last.set(None);
        self.words.push(word);
    }

    /// Adds an instruction, which may join the last one or follow some veneers.
    pub fn emit(&mut self, instruction: Insn) {
        self.keep_labels_in_reach(0);
        let fused = self.last.get().and_then(|last| fuse::pair(last, instruction)).inspect(|_| _ = self.words.pop());
        let instruction = fused.unwrap_or(instruction);
        self.words.push(instruction.encode());
        self.last.set(Some(instruction));
    }

    pub fn alu(&mut self, op: Alu, to: Reg, a: Reg, b: impl Into<Second>) {
        self.emit(Insn::Alu(op, Size::X, to, a, b.into()));
    }

    /// Emits nothing if the registers are the same.
    pub fn mov(&mut self, to: Reg, from: Reg) {
        if to == from {
        } else if [to, from].contains(&SP) {
            self.alu(Alu::Add, to, from, Second::Addend(Addend::ZERO));
        } else {
            self.alu(Alu::Orr, to, ZERO, from);
        }
    }

    /// A register with the same value, for the operands that cannot be the stack pointer.
    pub fn plain(&mut self, register: Reg) -> Reg {
        let plain = if register == SP { X17 } else { register };
        self.mov(plain, register);
        plain
    }

    /// An address that is near the code takes two instructions, where it would take three.
    pub fn mov_immediate(&mut self, to: Reg, value: i64) {
        let is_long = quarters(value).count() > 2 && Bitmask::new(Size::X, value as u64).is_none();
        if is_long {
            self.keep_labels_in_reach(0);
        }
        if !(is_long && self.put_near_address(to, value)) {
            self.mov_absolute(to, value);
        }
    }

    /// `mov_immediate`, for code that does not know where it will be.
    pub fn mov_absolute(&mut self, to: Reg, value: i64) {
        if let Some(mask) = Bitmask::new(Size::X, value as u64).filter(|_| quarters(value).count() > 1) {
            return self.alu(Alu::Orr, to, ZERO, Second::Mask(mask));
        }
        let (is_inverted, mut quarters) = (is_mostly_ones(value), quarters(value));
        let (quarter, bits) = quarters.next().unwrap_or((0, value as u16));
        let (bits, rest) = if is_inverted { (!bits, Rest::Inverted) } else { (bits, Rest::Cleared) };
        self.emit(Insn::MoveWide { to, bits, quarter, rest });
        quarters.for_each(|(quarter, bits)| self.emit(Insn::MoveWide { to, bits, quarter, rest: Rest::Kept }));
    }

    /// Puts `adrp` and `add`, and returns true, if the address is within 4 GiB.
    pub fn put_near_address(&mut self, to: Reg, address: i64) -> bool {
        let page = Relative::Page(to).encode(page_of(address).wrapping_sub(page_of(self.here())));
        let Some((page, rest)) = page.zip(Addend::new((address - page_of(address)) as u64)) else { return false };
        self.put(page);
        self.put(Insn::Alu(Alu::Add, Size::X, to, to, Second::Addend(rest)).encode());
        true
    }

    /// `to = from op value`. Unless the value fits the instruction, `from` must not be `x16`.
    pub fn alu_immediate(&mut self, op: Alu, size: Size, to: Reg, from: Reg, value: i64) {
        let opposite = match op {
            Alu::Add => Alu::Sub,
            Alu::Sub => Alu::Add,
            Alu::Adds => Alu::Subs,
            Alu::Subs => Alu::Adds,
            logic => logic,
        };
        let direct = if op.is_logic() {
            Bitmask::new(size, value as u64).map(|mask| (op, Second::Mask(mask)))
        } else {
            Addend::new(value.unsigned_abs()).map(|it| (if value < 0 { opposite } else { op }, Second::Addend(it)))
        };
        let (op, second) = direct.unwrap_or_else(|| {
            assert!(from != X16);
            self.mov_immediate(X16, if size == Size::W { (value as u32).into() } else { value });
            (op, X16.into())
        });
        self.emit(Insn::Alu(op, size, to, from, second));
    }

    pub fn add(&mut self, to: Reg, from: Reg, value: i32) {
        match value {
            0 => self.mov(to, from),
            _ => self.alu_immediate(Alu::Add, Size::X, to, from, value.into()),
        }
    }

    pub fn address_of(&mut self, to: Reg, Effective { mut base, index, offset }: Effective) {
        if let Some((index, shift)) = index {
            self.alu(Alu::Add, to, base, Second::Shifted(index, Shift::Left, shift));
            base = to;
        }
        self.add(to, base, offset);
    }

    /// The operand for an access to `data` there, after whatever that needs.
    pub fn reach(&mut self, data: Data, Effective { base, index, offset }: Effective) -> Mem {
        let scaled = |index, shift| Second::Shifted(index, Shift::Left, shift);
        match index {
            None if data.reaches(offset) => Mem::Offset(base, offset),
            Some((index, shift)) if offset == 0 && [1, data.bytes()].contains(&(1 << shift)) => {
                Mem::Indexed { base, index, is_scaled: shift != 0 }
            }
            Some((index, shift)) if data.reaches(offset) => {
                self.alu(Alu::Add, X16, base, scaled(index, shift));
                Mem::Offset(X16, offset)
            }
            _ => {
                self.mov_absolute(X16, offset.into());
                index.into_iter().for_each(|(index, shift)| self.alu(Alu::Add, X16, X16, scaled(index, shift)));
                Mem::Indexed { base, index: X16, is_scaled: false }
            }
        }
    }

    /// The memory at any address, which passes through `x16`.
    pub fn absolute(&mut self, address: usize) -> Effective {
        self.keep_labels_in_reach(0);
        let (address, page) = (address as i64, page_of(address as i64));
        match Relative::Page(X16).encode(page - page_of(self.here())).filter(|_| address % 4 == 0) {
            Some(instruction) => {
                self.put(instruction);
                X16.at((address - page) as i32)
            }
            None => {
                self.mov_absolute(X16, address);
                X16.at(0)
            }
        }
    }

    pub fn load(&mut self, to: Data, from: Effective) {
        let from = self.reach(to, from);
        self.emit(Insn::Access(Direction::Load, to, from));
    }

    pub fn store(&mut self, to: Effective, from: Data) {
        let to = self.reach(from, to);
        self.emit(Insn::Access(Direction::Store, from, to));
    }

    /// Stores a constant word. If the last instruction stores its neighbour, that waits for the constant, to make a pair.
    pub fn store_constant(&mut self, to: Effective, value: i64) {
        let store = |register| Insn::Access(Direction::Store, Data::Word(register), Mem::Offset(to.base, to.offset));
        let neighbour = self.last.get().filter(|&last| to.index.is_none() && fuse::pair(last, store(ZERO)).is_some());
        match neighbour {
            _ if value == 0 => self.store(to, Data::Word(ZERO)),
            Some(neighbour @ Insn::Access(_, other, _)) => {
                let scratch = if other == Data::Word(X17) { X16 } else { X17 };
                self.take_back();
                self.mov_immediate(scratch, value);
                self.emit(fuse::pair(neighbour, store(scratch)).expect("any two words can be stored together"));
            }
            _ => {
                self.mov_immediate(X17, value);
                self.store(to, Data::Word(X17));
            }
        }
    }

    /// Removes the instruction that `last` has.
    pub(super) fn take_back(&mut self) {
        self.last.take().expect("nothing leads in after it");
        self.words.pop();
    }

    pub fn push(&mut self, low: Reg, high: Reg) {
        self.emit(Insn::Pair(Direction::Store, Data::Word(low), Data::Word(high), Mem::Before(SP, -16)));
    }

    pub fn pop(&mut self, low: Reg, high: Reg) {
        self.emit(Insn::Pair(Direction::Load, Data::Word(low), Data::Word(high), Mem::After(SP, 16)));
    }
}

fn is_mostly_ones(value: i64) -> bool {
    let count = |bits| (0..4).filter(|quarter| (value >> (16 * quarter)) as u16 == bits).count();
    count(u16::MAX) > count(0)
}

/// Those of a word's four parts that differ from its background of zeros or ones, with their numbers.
fn quarters(value: i64) -> impl Iterator<Item = (u8, u16)> {
    let background = if is_mostly_ones(value) { u16::MAX } else { 0 };
    (0..4).map(move |quarter| (quarter, (value >> (16 * quarter)) as u16)).filter(move |&(_, bits)| bits != background)
}
