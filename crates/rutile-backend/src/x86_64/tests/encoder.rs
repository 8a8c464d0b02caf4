//! The encoder, against iced-x86's decoder, on seeded random operands.

use std::convert::Into; // Not the mnemonic.

use iced_x86::Mnemonic::{self, *};
use iced_x86::{Decoder, DecoderOptions, MemorySize, OpKind, Register};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::operand::Condition;
use crate::target::{CodeOffset, Fixed};
use crate::x86_64::{Alu, Assembler, Mem, Reg, Rm, Shift, Size, Sse, Xmm};

const REGION: usize = 0x7f00_0000_0000;
const ROUNDS: usize = 2000;

#[rustfmt::skip]
const REGISTERS: [Reg; 16] = [
    Reg::Rax, Reg::Rcx, Reg::Rdx, Reg::Rbx, Reg::Rsp, Reg::Rbp, Reg::Rsi, Reg::Rdi,
    Reg::R8, Reg::R9, Reg::R10, Reg::R11, Reg::R12, Reg::R13, Reg::R14, Reg::R15,
];

const CONDITIONS: [(Condition, Mnemonic, Mnemonic); 12] = [
    (Condition::Overflow, Jo, Cmovo),
    (Condition::NoOverflow, Jno, Cmovno),
    (Condition::Below, Jb, Cmovb),
    (Condition::AboveOrEqual, Jae, Cmovae),
    (Condition::Equal, Je, Cmove),
    (Condition::NotEqual, Jne, Cmovne),
    (Condition::BelowOrEqual, Jbe, Cmovbe),
    (Condition::Above, Ja, Cmova),
    (Condition::Less, Jl, Cmovl),
    (Condition::GreaterOrEqual, Jge, Cmovge),
    (Condition::LessOrEqual, Jle, Cmovle),
    (Condition::Greater, Jg, Cmovg),
];

/// An operand as the decoder sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum DecodedOperand {
    Register(Register),
    Memory { base: Register, index: Register, scale: u32, offset: i64, bytes: usize },
    Immediate(i64),
    Address(usize),
}

fn register(first: Register, number: u8) -> DecodedOperand {
    DecodedOperand::Register(first + u32::from(number))
}

fn memory(memory: Mem, bytes: usize) -> DecodedOperand {
    let (index, scale) =
        memory.index.map_or((Register::None, 1), |(index, scale)| (Register::RAX + index as u32, scale));
    let base = Register::RAX + memory.base as u32;
    DecodedOperand::Memory { base, index, scale: scale.into(), offset: memory.offset.into(), bytes }
}

fn sized(size: Size, operand: impl Into<Rm>) -> DecodedOperand {
    match (size, operand.into()) {
        // The decoder numbers `ah` to `bh` before `spl`.
        (Size::Byte, Rm::Register(number @ 4..)) => register(Register::SPL, number - 4),
        (Size::Byte, Rm::Register(number)) => register(Register::AL, number),
        (Size::Dword, Rm::Register(number)) => register(Register::EAX, number),
        (Size::Qword, Rm::Register(number)) => register(Register::RAX, number),
        (Size::Byte, Rm::Memory(address)) => memory(address, 1),
        (Size::Dword, Rm::Memory(address)) => memory(address, 4),
        (Size::Qword, Rm::Memory(address)) => memory(address, 8),
    }
}

fn word(operand: impl Into<Rm>) -> DecodedOperand {
    sized(Size::Qword, operand)
}

fn double(operand: impl Into<Rm>) -> DecodedOperand {
    match operand.into() {
        Rm::Register(number) => register(Register::XMM0, number),
        Rm::Memory(address) => memory(address, 8),
    }
}

fn immediate(value: impl Into<i64>) -> DecodedOperand {
    DecodedOperand::Immediate(value.into())
}

fn assemble(emit: impl FnOnce(&mut Assembler)) -> Vec<u8> {
    let mut asm = Assembler::new(REGION, CodeOffset(0));
    emit(&mut asm);
    let end = asm.position();
    let bytes = asm.finish();
    assert_eq!(end, CodeOffset(0) + bytes.len());
    bytes
}

fn width(size: MemorySize) -> usize {
    match size {
        MemorySize::Unknown => 0,
        MemorySize::UInt8 | MemorySize::Int8 => 1,
        MemorySize::UInt32 | MemorySize::Int32 => 4,
        MemorySize::UInt64 | MemorySize::Int64 | MemorySize::Float64 | MemorySize::QwordOffset => 8,
        other => panic!("no instruction has an operand of {other:?}"),
    }
}

/// Decodes every byte. Immediates are extended by their sign.
fn decode(bytes: &[u8]) -> Vec<(Mnemonic, Vec<DecodedOperand>)> {
    let decoder = Decoder::with_ip(64, bytes, REGION as u64, DecoderOptions::NONE);
    let describe = |found: iced_x86::Instruction| {
        let operand = |index| match found.op_kind(index) {
            OpKind::Register => DecodedOperand::Register(found.op_register(index)),
            OpKind::Memory => DecodedOperand::Memory {
                base: found.memory_base(),
                index: found.memory_index(),
                scale: found.memory_index_scale(),
                offset: found.memory_displacement64() as i64,
                bytes: width(found.memory_size()),
            },
            OpKind::NearBranch64 => DecodedOperand::Address(found.near_branch64() as usize),
            OpKind::Immediate8 => immediate(found.immediate8() as i8),
            OpKind::Immediate32 => immediate(found.immediate32() as i32),
            _ => immediate(found.immediate(index) as i64),
        };
        (found.mnemonic(), (0..found.op_count()).map(operand).collect())
    };
    decoder.into_iter().map(describe).collect()
}

/// Asserts that `emit` gives exactly this one instruction, and returns its length.
#[track_caller]
fn check(emit: impl FnOnce(&mut Assembler), mnemonic: Mnemonic, operands: &[DecodedOperand]) -> usize {
    let bytes = assemble(emit);
    assert_eq!(decode(&bytes), [(mnemonic, operands.to_vec())], "in {bytes:02x?}");
    bytes.len()
}

struct Random(TestRng);

impl Random {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.random_range(0..choices.len())]
    }

    fn reg(&mut self) -> Reg {
        self.pick(&REGISTERS)
    }

    fn xmm(&mut self) -> Xmm {
        Xmm(self.reg() as u8)
    }

    fn size(&mut self) -> Size {
        self.pick(&[Size::Byte, Size::Dword, Size::Qword])
    }

    /// Often at the edge of an encoding.
    fn number(&mut self) -> i64 {
        let any = self.0.random::<i64>();
        let edge = self.pick(&[0, 1 << 7, -1 << 7, 1 << 31, -1 << 31, 1 << 32, any, any >> 32, any >> 56]);
        edge.wrapping_add(self.pick(&[-1, 0, 1]))
    }

    fn immediate(&mut self, size: Size) -> i32 {
        if size == Size::Byte { (self.number() as i8).into() } else { self.number() as i32 }
    }

    fn mem(&mut self) -> Mem {
        let (address, index) = (self.reg().at(self.number() as i32), self.reg());
        if index != Reg::Rsp && self.0.random() { address.indexed(index, self.pick(&[1, 2, 4, 8])) } else { address }
    }

    fn rm(&mut self) -> Rm {
        if self.0.random() { self.reg().into() } else { self.mem().into() }
    }
}

fn repeat(mut round: impl FnMut(&mut Random)) {
    let mut random = Random(TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]));
    (0..ROUNDS).for_each(|_| round(&mut random));
}

#[test]
fn moves_between_registers() {
    repeat(|random| {
        let (a, b, x, y) = (random.reg(), random.reg(), random.xmm(), random.xmm());
        if a != b {
            check(|asm| asm.mov(a, b), Mov, &[word(a), word(b)]);
        }
        if x != y {
            check(|asm| asm.mov_double(x, y), Movaps, &[double(x), double(y)]);
        }
        assert_eq!(assemble(|asm| asm.mov(a, a)), []);
        assert_eq!(assemble(|asm| asm.mov_double(x, x)), []);
    });
}

#[test]
fn an_immediate_is_moved_in_its_shortest_form() {
    repeat(|random| {
        let (to, number) = (random.reg(), random.number());
        let (operands, length) = match (u32::try_from(number), i32::try_from(number)) {
            (Ok(low), _) => ([sized(Size::Dword, to), immediate(low as i32)], 5 + to as usize / 8),
            (_, Ok(_)) => ([word(to), immediate(number)], 7),
            _ => ([word(to), immediate(number)], 10),
        };
        assert_eq!(check(|asm| asm.mov_immediate(to, number), Mov, &operands), length);
    });
}

#[test]
fn loads_and_stores() {
    repeat(|random| {
        let (reg, rm, mem) = (random.reg(), random.rm(), random.mem());
        check(|asm| asm.load(Size::Byte, reg, rm), Movzx, &[sized(Size::Dword, reg), sized(Size::Byte, rm)]);
        for size in [Size::Dword, Size::Qword] {
            check(|asm| asm.load(size, reg, rm), Mov, &[sized(size, reg), sized(size, rm)]);
            check(|asm| asm.store(size, mem, reg), Mov, &[sized(size, mem), sized(size, reg)]);
            check(|asm| asm.lea(size, reg, mem), Lea, &[sized(size, reg), memory(mem, 0)]);
        }
        check(|asm| asm.prefetch(mem), Prefetcht0, &[memory(mem, 1)]);
        let size = random.size();
        let number = random.immediate(size);
        check(|asm| asm.store_immediate(size, rm, number), Mov, &[sized(size, rm), immediate(number)]);
    });
}

#[test]
fn an_offset_takes_no_more_bytes_than_it_needs() {
    let length = |address: Mem| assemble(|asm| asm.load(Size::Qword, Reg::Rax, address)).len();
    assert_eq!([0, 127, -128, 128, -129].map(|offset| length(Reg::Rbx.at(offset))), [3, 4, 4, 7, 7]);
    assert_eq!([Reg::Rsp, Reg::Rbp, Reg::R12, Reg::R13].map(|base| length(base.at(0))), [4; 4]);
}

#[test]
fn arithmetic() {
    let ops = [Alu::Add, Alu::Or, Alu::Sbb, Alu::And, Alu::Sub, Alu::Xor, Alu::Cmp];
    repeat(|random| {
        let (a, b, rm, size) = (random.reg(), random.reg(), random.rm(), random.size());
        let number = random.immediate(size);
        for (op, mnemonic) in ops.into_iter().zip([Add, Or, Sbb, And, Sub, Xor, Cmp]) {
            check(|asm| asm.alu(op, a, rm), mnemonic, &[word(a), word(rm)]);
            check(|asm| asm.alu_immediate(op, size, rm, number), mnemonic, &[sized(size, rm), immediate(number)]);
        }
        check(|asm| asm.imul(a, b), Imul, &[word(a), word(b)]);
        check(|asm| asm.idiv(a), Idiv, &[word(a)]);
    });
    check(Assembler::cqo, Cqo, &[]);
}

#[test]
fn tests_and_conditional_moves() {
    repeat(|random| {
        let (a, b, rm, size) = (random.reg(), random.reg(), random.rm(), random.size());
        let (mask, bit) = (random.immediate(size), random.0.random_range(0..64_u8));
        let (condition, _, cmov) = random.pick(&CONDITIONS);
        check(|asm| asm.test(a, b), Test, &[word(a), word(b)]);
        check(|asm| asm.test_immediate(size, rm, mask), Test, &[sized(size, rm), immediate(mask)]);
        check(|asm| asm.bit_test(a, bit), Bt, &[word(a), immediate(bit)]);
        check(|asm| asm.cmov(condition, a, rm), cmov, &[word(a), word(rm)]);
    });
}

#[test]
fn shifts() {
    let ops = [(Shift::Rol, Rol), (Shift::Ror, Ror), (Shift::Shl, Shl), (Shift::Shr, Shr), (Shift::Sar, Sar)];
    repeat(|random| {
        let ((op, mnemonic), reg, count) = (random.pick(&ops), random.reg(), random.0.random_range(0..64_u8));
        check(|asm| asm.shift(op, reg, count), mnemonic, &[word(reg), immediate(count)]);
        check(|asm| asm.shift_by_cl(op, reg), mnemonic, &[word(reg), DecodedOperand::Register(Register::CL)]);
    });
}

#[test]
fn the_stack() {
    for reg in REGISTERS {
        check(|asm| asm.push(reg), Push, &[word(reg)]);
        check(|asm| asm.pop(reg), Pop, &[word(reg)]);
    }
    check(Assembler::ret, Ret, &[]);
}

#[test]
fn padding_is_one_instruction() {
    assert_eq!(assemble(|asm| asm.nop(0)), []);
    for size in 1..=5 {
        let bytes = assemble(|asm| asm.nop(size));
        assert_eq!(bytes.len(), size);
        assert!(matches!(decode(&bytes)[..], [(Nop, _)]), "{bytes:02x?}");
    }
}

#[test]
fn alignment_takes_at_most_three_instructions() {
    for (size, start) in [16, 32, 64].into_iter().flat_map(|size| (0..=2 * size).map(move |start| (size, start))) {
        let mut asm = Assembler::new(REGION, CodeOffset(start as u32));
        asm.align(size);
        let (bytes, gap) = (asm.finish(), start.next_multiple_of(size) - start);
        assert_eq!(bytes.len(), if gap <= 15 { gap } else { 0 }, "from {start} to a multiple of {size}");
        let padding = decode(&bytes);
        assert!(padding.len() <= 3 && padding.iter().all(|(mnemonic, _)| *mnemonic == Nop), "{bytes:02x?}");
    }
}

#[test]
fn a_counter_is_addressed_relative_to_the_code() {
    repeat(|random| {
        let (padding, distance) = (random.0.random_range(1..=5), random.number() as i32);
        let address = (REGION + padding + 7).wrapping_add_signed(distance as isize);
        let bytes = assemble(|asm| {
            asm.nop(padding);
            asm.count_down(address);
        });
        // The decoder gives the address that the offset leads to.
        let counter = DecodedOperand::Memory {
            base: Register::RIP,
            index: Register::None,
            scale: 1,
            offset: address as i64,
            bytes: 4,
        };
        assert_eq!(decode(&bytes)[1..], [(Sub, vec![counter, immediate(1)])]);
    });
}

#[test]
fn doubles() {
    let ops = [Sse::Load, Sse::Sqrt, Sse::Add, Sse::Mul, Sse::Sub, Sse::Div];
    repeat(|random| {
        let (x, y, reg, rm, mem) = (random.xmm(), random.xmm(), random.reg(), random.rm(), random.mem());
        for (op, mnemonic) in ops.into_iter().zip([Movsd, Sqrtsd, Addsd, Mulsd, Subsd, Divsd]) {
            check(|asm| asm.sse(op, x, rm), mnemonic, &[double(x), double(rm)]);
        }
        check(|asm| asm.store_double(mem, x), Movsd, &[double(mem), double(x)]);
        check(|asm| asm.clear_double(x), Xorps, &[double(x), double(x)]);
        check(|asm| asm.bits_to_double(x, reg), Movq, &[double(x), word(reg)]);
        check(|asm| asm.double_to_bits(reg, x), Movq, &[word(reg), double(x)]);
        check(|asm| asm.integer_to_double(x, reg), Cvtsi2sd, &[double(x), word(reg)]);
        check(|asm| asm.truncate_double(reg, x), Cvttsd2si, &[word(reg), double(x)]);
        check(|asm| asm.compare_doubles(x, y), Ucomisd, &[double(x), double(y)]);
        check(|asm| asm.mask_if_equal(x, y), Cmpsd, &[double(x), double(y), immediate(0)]);
    });
}

#[test]
fn jumps_and_calls_within_the_region() {
    repeat(|random| {
        let (to, rm) = (CodeOffset(random.number() as u32 >> 1), random.rm());
        let (condition, jump, _) = random.pick(&CONDITIONS);
        let address = [DecodedOperand::Address(REGION + to.0 as usize)];
        check(|asm| asm.jump(Fixed(to)), Jmp, &address);
        check(|asm| asm.jump_if(condition, Fixed(to)), jump, &address);
        check(|asm| asm.call(to), Call, &address);
        check(|asm| asm.jump_through(rm), Jmp, &[word(rm)]);
    });
}

#[test]
fn a_far_address_is_reached_through_rax() {
    repeat(|random| {
        let distance = random.number() % (1 << 40);
        let address = (REGION + 5).wrapping_add_signed(distance as isize);
        let through =
            |mnemonic| [(Mov, vec![word(Reg::Rax), immediate(address as i64)]), (mnemonic, vec![word(Reg::Rax)])];
        assert_eq!(decode(&assemble(|asm| asm.jump_to_address(address))), through(Jmp));
        if i32::try_from(distance).is_ok() {
            check(|asm| asm.call_address(address), Call, &[DecodedOperand::Address(address)]);
        } else {
            assert_eq!(decode(&assemble(|asm| asm.call_address(address))), through(Call));
        }
    });
}
