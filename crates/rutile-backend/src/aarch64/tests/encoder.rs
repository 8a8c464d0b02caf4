//! The encoder, against yaxpeax's decoder, on seeded random operands.

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::instruction;
use crate::aarch64::Assembler;
use crate::aarch64::encode::{Alu, Binary, Direction, Insn, Rest};
use crate::aarch64::operand::{Addend, Bitmask, Cond, Data, Mem, Reg, Second, Shift, Size, Vector};
use crate::aarch64::relative::{Relative, page_of};
use crate::operand::Condition;
use crate::target::CodeOffset;
use ir::FloatOp;

const HERE: usize = 0x7f00_0000_1234;
const ROUNDS: usize = 2000;
const CONDITIONS: [&str; 12] = ["vs", "vc", "lo", "hs", "eq", "ne", "ls", "hi", "lt", "ge", "le", "gt"];
const SHIFTS: [(Shift, &str); 4] =
    [(Shift::Left, "lsl"), (Shift::RightUnsigned, "lsr"), (Shift::Right, "asr"), (Shift::RotateRight, "ror")];
const SUMS: [(Alu, &str); 4] = [(Alu::Add, "add"), (Alu::Adds, "adds"), (Alu::Sub, "sub"), (Alu::Subs, "subs")];
const LOGIC: [(Alu, &str); 4] = [(Alu::And, "and"), (Alu::Ands, "ands"), (Alu::Orr, "orr"), (Alu::Eor, "eor")];

/// Draws operands, each with its spelling.
struct Dice(TestRng);

impl Dice {
    fn below(&mut self, limit: i64) -> i64 {
        self.0.random_range(0..limit)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as i64) as usize]
    }

    fn size(&mut self) -> Size {
        self.pick(&[Size::W, Size::X])
    }

    fn sized(&mut self, size: Size) -> (Reg, String) {
        let number = self.below(31) as u8;
        (Reg::x(number), format!("{}{number}", if size == Size::W { 'w' } else { 'x' }))
    }

    fn x(&mut self) -> (Reg, String) {
        self.sized(Size::X)
    }

    fn x_or_sp(&mut self) -> (Reg, String) {
        if self.below(4) == 0 { (Reg::SP, "sp".into()) } else { self.x() }
    }

    fn vector(&mut self, prefix: char) -> (Vector, String) {
        let number = self.below(32) as u8;
        (Vector(number), format!("{prefix}{number}"))
    }

    fn condition(&mut self) -> (Cond, &'static str) {
        let number = self.below(12) as usize;
        (Condition::ALL[number].into(), CONDITIONS[number])
    }

    /// Kinds from 2 on can be paired.
    fn data(&mut self, kind: i64) -> (Data, String) {
        let ((w, w_name), (x, x_name)) = (self.sized(Size::W), self.x());
        let (vector, name) = self.vector(if kind == 3 { 'd' } else { 'q' });
        match kind {
            0 => (Data::Byte(w), w_name),
            1 => (Data::Half(w), w_name),
            2 => (Data::Word(x), x_name),
            3 => (Data::Double(vector), name),
            _ => (Data::Quad(vector), name),
        }
    }

    fn direction(&mut self) -> (Direction, &'static str) {
        self.pick(&[(Direction::Load, "ld"), (Direction::Store, "st")])
    }

    /// One of the three ways to use an offset, which must not be zero.
    fn memory(&mut self, mode: i64, offset: i32) -> (Mem, String) {
        let ((base, name), text) = (self.x_or_sp(), hex(offset.into()));
        match mode {
            0 => (Mem::Offset(base, offset), format!("[{name}, {text}]")),
            1 => (Mem::Before(base, offset), format!("[{name}, {text}]!")),
            _ => (Mem::After(base, offset), format!("[{name}], {text}")),
        }
    }

    /// From `-limit` up to `limit`, but not zero.
    fn around(&mut self, limit: i64) -> i64 {
        Some(self.below(2 * limit) - limit).filter(|&number| number != 0).unwrap_or(-limit)
    }
}

fn hex(number: i64) -> String {
    format!("#{}{:#x}", if number < 0 { "-" } else { "" }, number.unsigned_abs())
}

fn dice() -> Dice {
    Dice(TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

#[track_caller]
fn agrees(mut draw: impl FnMut(&mut Dice) -> (Insn, String)) {
    let mut dice = dice();
    for _ in 0..ROUNDS {
        let (drawn, text) = draw(&mut dice);
        assert_eq!(instruction(drawn.encode(), HERE), text, "{drawn:?}");
    }
}

#[test]
fn sums_with_a_number() {
    agrees(|dice| {
        let ((op, name), (to, to_name), (a, a_name)) = (dice.pick(&SUMS), dice.x(), dice.x_or_sp());
        let (bits, shift) = (1 + dice.below(4095), dice.pick(&[0, 12]));
        let addend = Second::Addend(Addend::new((bits << shift) as u64).unwrap());
        let suffix = if shift == 0 { "" } else { ", lsl #12" };
        (
            Insn::Alu(op, Size::X, to, a, addend),
            format!("{name} {to_name}, {a_name}, {bits:#x}{suffix}").replace("0x", "#0x"),
        )
    });
    assert_eq!([0x1001, 0x100_0000, u64::MAX].map(Addend::new), [None; 3]);
}

#[test]
fn sums_and_logic_with_a_shifted_register() {
    agrees(|dice| {
        let (is_logic, size) = (dice.below(2) == 0, dice.size());
        let (op, name) = dice.pick(if is_logic { &LOGIC } else { &SUMS });
        let (shift, shift_name) = dice.pick(&SHIFTS[..3 + usize::from(is_logic)]);
        let ([to, a, b], count) = ([(); 3].map(|()| dice.sized(size)), 1 + dice.below(31 + 32 * size as i64) as u8);
        let text = format!("{name} {}, {}, {}, {shift_name} #{count}", to.1, a.1, b.1);
        (Insn::Alu(op, size, to.0, a.0, Second::Shifted(b.0, shift, count)), text)
    });
}

#[test]
fn sums_of_the_stack_pointer_and_a_register() {
    agrees(|dice| {
        let ((op, name), to, b, count) = (dice.pick(&SUMS), dice.x(), dice.x(), 1 + dice.below(4) as u8);
        let text = format!("{name} {}, sp, {}, lsl #{count}", to.1, b.1);
        (Insn::Alu(op, Size::X, to.0, Reg::SP, Second::Shifted(b.0, Shift::Left, count)), text)
    });
}

/// Each value that is a logical immediate, by the definition.
fn bitmasks() -> impl Iterator<Item = u64> {
    let runs = [2, 4, 8, 16, 32, 64].into_iter().flat_map(|element| (1..element).map(move |ones| (element, ones)));
    runs.flat_map(|(element, ones): (u32, u32)| {
        let repeated = (0..64).step_by(element as usize).fold(0, |all, at| all | ((1_u64 << ones) - 1) << at);
        (0..element).map(move |rotation| repeated.rotate_right(rotation))
    })
}

#[test]
fn every_logical_immediate_and_no_other_number() {
    let (all, mut dice) = (std::collections::BTreeSet::from_iter(bitmasks()), dice());
    assert_eq!(all.len(), 5334);
    for &value in &all {
        let size = if value.rotate_left(32) == value { dice.size() } else { Size::X };
        let ((op, name), to, a) = (dice.pick(&LOGIC), dice.sized(size), dice.sized(size));
        let (mask, shown) = (Bitmask::new(size, value).unwrap(), if size == Size::W { value >> 32 } else { value });
        let word = Insn::Alu(op, size, to.0, a.0, Second::Mask(mask)).encode();
        assert_eq!(instruction(word, HERE), format!("{name} {}, {}, #{shown:#x}", to.1, a.1));
        assert_eq!(mask.only_bit(size), shown.is_power_of_two().then(|| shown.ilog2() as u8));
        for near in (0..64).map(|bit| value ^ 1 << bit) {
            assert_eq!(Bitmask::new(Size::X, near).is_some(), all.contains(&near), "{near:#x}");
        }
    }
}

/// What `mov` and `movk` leave in a register, by the decoder's text.
fn evaluate(listing: &[String]) -> u64 {
    listing.iter().fold(0, |value, line| {
        let mut numbers = line.split('#').skip(1).map(|part| part.split(',').next().unwrap());
        let bits = u64::from_str_radix(numbers.next().unwrap().trim_start_matches("0x"), 16).unwrap();
        let shift: u32 = numbers.next().map_or(0, |shift| shift.parse().unwrap());
        match line.split_once(' ').unwrap().0 {
            "mov" | "orr" => bits,
            "movk" => value & !(0xffff << shift) | bits << shift,
            _ => panic!("{line} is no move"),
        }
    })
}

#[test]
fn any_word_is_moved_in_as_few_instructions_as_it_has_odd_quarters() {
    let mut dice = dice();
    let mut quarter = || [0, 0xffff, dice.below(1 << 16) as u64][dice.below(3) as usize];
    let random: Vec<u64> = (0..ROUNDS).map(|_| (0..4).fold(0, |value, _| value << 16 | quarter())).collect();
    for (value, is_mask) in random.into_iter().map(|it| (it, false)).chain(bitmasks().map(|it| (it, true))) {
        let mut asm = Assembler::new(0, CodeOffset(0));
        asm.mov_absolute(Reg::x(3), value as i64);
        let listing = super::listing(&asm.finish(), 0);
        let unlike = |bits| (0..4).filter(|quarter| (value >> (16 * quarter)) as u16 != bits).count();
        assert_eq!(evaluate(&listing), value, "{listing:?}");
        assert!(listing.len() <= if is_mask { 1 } else { unlike(0).min(unlike(0xffff)).max(1) }, "{listing:?}");
    }
    agrees(|dice| {
        let ((to, name), bits, quarter) = (dice.x(), dice.below(1 << 16) as u16, 1 + dice.below(3) as u8);
        (
            Insn::MoveWide { to, bits, quarter, rest: Rest::Kept },
            format!("movk {name}, #{bits:#x}, lsl #{}", 16 * quarter),
        )
    });
}

#[test]
fn shifts_by_a_number() {
    agrees(|dice| {
        let ((op, name), to, from, count) = (dice.pick(&SHIFTS), dice.x(), dice.x(), 1 + dice.below(63));
        (Insn::Shift(op, to.0, from.0, count as u8), format!("{name} {}, {}, {}", to.1, from.1, hex(count)))
    });
}

/// One that reaches either end of the word is shown under another name.
#[test]
fn fields_of_bits() {
    agrees(|dice| {
        let (to, from, lowest) = (dice.x(), dice.x(), 1 + dice.below(62));
        let bits = 1 + dice.below(63 - lowest);
        let text = format!("ubfx {}, {}, {}, {}", to.1, from.1, hex(lowest), hex(bits));
        (Insn::Extract { to: to.0, from: from.0, lowest: lowest as u8, bits: bits as u8 }, text)
    });
}

#[test]
fn operations_on_registers() {
    agrees(|dice| {
        let ([to, a, b, c], (shift, shift_name)) = ([(); 4].map(|()| dice.x()), dice.pick(&SHIFTS));
        let ((condition, if_name), addend) = (dice.condition(), dice.below(32));
        let three = format!("{}, {}, {}", to.1, a.1, b.1);
        let binary = |op, name| (Insn::Binary(op, to.0, a.0, b.0), format!("{name} {three}"));
        match dice.below(11) {
            0 => binary(Binary::Multiply, "mul"),
            1 => binary(Binary::MultiplyHigh, "smulh"),
            2 => binary(Binary::Divide, "sdiv"),
            3 => binary(Binary::Shift(shift), shift_name),
            4 => binary(Binary::SubtractWithBorrow, "sbc"),
            5 => (Insn::SubtractProduct { to: to.0, from: c.0, a: a.0, b: b.0 }, format!("msub {three}, {}", c.1)),
            6 => (Insn::Select(condition, to.0, a.0, b.0), format!("csel {three}, {if_name}")),
            7 => {
                let text = format!("ccmn {}, {}, #0x1, {if_name}", a.1, hex(addend));
                (Insn::OverflowUnless(condition, a.0, addend as u8), text)
            }
            8 => {
                let text = format!("ccmp {}, {}, #0x0, {if_name}", a.1, hex(addend));
                (Insn::CompareIf(condition, a.0, addend as u8), text)
            }
            9 => (Insn::JumpThrough(a.0), format!("br {}", a.1)),
            _ => (Insn::CallThrough(a.0), format!("blr {}", a.1)),
        }
    });
    assert_eq!([Insn::Return, Insn::Nop].map(|it| instruction(it.encode(), HERE)), ["ret", "nop"]);
}

#[test]
fn loads_and_stores() {
    agrees(|dice| {
        let (kind, (direction, start), mode) = (dice.below(5), dice.direction(), dice.below(5));
        let (data, name) = dice.data(kind);
        let (at, text) = match mode {
            ..3 => {
                let offset = dice.around(256);
                dice.memory(mode, offset as i32)
            }
            3 => {
                let offset = (1 + dice.below(4095)) as i32 * data.bytes();
                dice.memory(0, offset)
            }
            _ => {
                let (base, index, is_scaled) = (dice.x_or_sp(), dice.x(), kind > 0 && dice.below(2) == 0);
                let scale = if is_scaled { format!(", lsl #{}", data.bytes().ilog2()) } else { String::new() };
                (Mem::Indexed { base: base.0, index: index.0, is_scaled }, format!("[{}, {}{scale}]", base.1, index.1))
            }
        };
        let is_unscaled = matches!(at, Mem::Offset(_, offset) if offset < 0 || offset % data.bytes() != 0);
        let (middle, end) = (if is_unscaled { "ur" } else { "r" }, if kind == 0 { "b" } else { "" });
        (Insn::Access(direction, data, at), format!("{start}{middle}{end} {name}, {text}"))
    });
    agrees(|dice| {
        let offset = if dice.below(2) == 0 { -1 - dice.below(256) } else { 8 + 8 * dice.below(4095) };
        let (at, text) = dice.memory(0, offset as i32);
        (Insn::Prefetch(at), format!("{} pldl1keep, {text}", if offset < 0 { "prfum" } else { "prfm" }))
    });
    agrees(|dice| {
        let (to, from) = (dice.sized(Size::W), dice.x_or_sp());
        (Insn::LoadAcquiring(to.0, from.0), format!("ldar {}, [{}]", to.1, from.1))
    });
}

#[test]
fn pairs() {
    agrees(|dice| {
        let (kind, (direction, start), mode, steps) =
            (2 + dice.below(3), dice.direction(), dice.below(3), dice.around(64));
        let [a, b] = [(); 2].map(|()| dice.data(kind));
        let (at, text) = dice.memory(mode, steps as i32 * a.0.bytes());
        (Insn::Pair(direction, a.0, b.0, at), format!("{start}p {}, {}, {text}", a.1, b.1))
    });
}

#[test]
fn doubles() {
    agrees(|dice| {
        let ([to, a, b], word) = ([(); 3].map(|()| dice.vector('d')), dice.x());
        let float = |op, name| (Insn::Float(op, to.0, a.0, b.0), format!("{name} {}, {}, {}", to.1, a.1, b.1));
        let bytes = format!("v{}.8b, v{}.8b, v{}.8b", to.0.0, a.0.0, b.0.0);
        match dice.below(13) {
            0 => float(FloatOp::Add, "fadd"),
            1 => float(FloatOp::Sub, "fsub"),
            2 => float(FloatOp::Mul, "fmul"),
            3 => float(FloatOp::Div, "fdiv"),
            4 => (Insn::Float(FloatOp::And, to.0, a.0, b.0), format!("and {bytes}")),
            5 => (Insn::Float(FloatOp::Xor, to.0, a.0, b.0), format!("eor {bytes}")),
            6 => (Insn::MoveDouble(to.0, a.0), format!("fmov {}, {}", to.1, a.1)),
            7 => (Insn::SquareRoot(to.0, a.0), format!("fsqrt {}, {}", to.1, a.1)),
            8 => (Insn::CompareDoubles(a.0, b.0), format!("fcmp {}, {}", a.1, b.1)),
            9 => (Insn::BitsToDouble(to.0, word.0), format!("fmov {}, {}", to.1, word.1)),
            10 => (Insn::DoubleToBits(word.0, a.0), format!("fmov {}, {}", word.1, a.1)),
            11 => (Insn::WordToDouble(to.0, word.0), format!("scvtf {}, {}", to.1, word.1)),
            _ => (Insn::DoubleToWord(word.0, a.0), format!("fcvtzs {}, {}", word.1, a.1)),
        }
    });
}

#[test]
fn relative_instructions_reach_just_so_far_and_read_back() {
    let mut dice = dice();
    for _ in 0..ROUNDS {
        let (size, (condition, if_name), (is_zero, ending)) =
            (dice.size(), dice.condition(), dice.pick(&[(true, "z"), (false, "nz")]));
        let ((register, name), (x, x_name), bit) = (dice.sized(size), dice.x(), 32 * size as i64 + dice.below(32));
        let (drawn, unit, reach, text) = match dice.below(7) {
            0 => (Relative::Jump, 4, 128 << 20, "b".into()),
            1 => (Relative::Call, 4, 128 << 20, "bl".into()),
            2 => (Relative::If(condition), 4, 1 << 20, format!("b.{if_name}")),
            3 => (Relative::IfZero(is_zero, size, register), 4, 1 << 20, format!("cb{ending} {name},")),
            4 => {
                let text = format!("tb{ending} {name}, {},", hex(bit));
                (Relative::IfBitZero(is_zero, register, bit as u8), 4, 32 << 10, text)
            }
            5 => (Relative::Address(x), 1, 1 << 20, format!("adr {x_name},")),
            _ => (Relative::Page(x), 4096, 4 << 30, format!("adrp {x_name},")),
        };
        let origin = if unit == 4096 { page_of(HERE as i64) } else { HERE as i64 };
        for distance in [-reach, reach - unit, unit * dice.around(reach / unit)] {
            let word = drawn.encode(distance).unwrap();
            assert_eq!(instruction(word, HERE), format!("{text} {:#x}", origin + distance));
            assert_eq!(Relative::decode(word), Some((drawn, distance)));
        }
        assert_eq!((drawn.reach(), drawn.encode(reach), drawn.encode(-reach - unit)), (reach, None, None));
    }
}

#[test]
#[should_panic = "cannot be the stack pointer"]
fn the_stack_pointer_is_not_taken_for_the_zero_register() {
    Insn::Access(Direction::Store, Data::Word(Reg::SP), Mem::Offset(Reg::x(0), 0)).encode();
}
