//! Arithmetic that overflows, but whose result is masked at once: `(seed * FACTOR + 1) & MASK`.
//!
//! The low 64 bits of a sum, a product or a shift to the left follow from those of its operands. So the instructions up to
//! the mask are lowered as one, on machine words, and make no Bignum on the way.

use super::constant;
use crate::lower::builder::Builder;
use crate::lower::call::cache;
use crate::lower::{Stop, Try, need, require};
use crate::observe::stats::Path;
use crate::runtime::helper;
use ir::{Comparison, IntOp, Reason, Type, Val};
use vm::{CallFlags, Core, Id, Instruction, Pc, Value, Visibility};

const STEP_LIMIT: usize = 6;
const OPERATORS: [(&str, IntOp); 7] = [
    ("+", IntOp::Add),
    ("-", IntOp::Sub),
    ("*", IntOp::Mul),
    ("<<", IntOp::ShiftLeft),
    ("&", IntOp::And),
    ("|", IntOp::Or),
    ("^", IntOp::Xor),
];

/// An operator that takes the result so far.
#[derive(Clone, Copy)]
enum Operation {
    /// On the right is a constant, with these low bits.
    With(IntOp, i64),
    /// On the left is the next value down the stack.
    Onto(IntOp),
}

/// Lowers the operator at the builder's pc and those that follow it. It declines unless they end in a mask.
pub fn lower(b: &mut Builder) -> Try {
    require(!b.is_in_template())?;
    let first = operator(b, b.pc)?;
    let (steps, mask, end) = read_steps(b)?;
    let count = 2 + steps.iter().filter(|step| matches!(step, Operation::Onto(_))).count();
    let operands: Vec<Val> = (0..count).map(|distance| b.peek(distance)).collect();
    let words = operands.iter().map(|&operand| low_bits(b, operand)).collect::<Try<Vec<_>>>()?;
    if first == IntOp::ShiftLeft {
        b.insist(operands[0], Type::FIXNUM)?;
        let is_short = b.compare_with(words[0], Comparison::Below, i64::BITS.into());
        b.expect(is_short, Reason::Range)?;
    }
    let is_fixnum = (0..Value::FIXNUM_RANGE.end).contains(&mask);
    if !is_fixnum {
        b.bet_on_unwatched_allocation();
    }

    let (mut result, mut below) = (b.int(first, words[1], words[0], Type::WORD), words[2..].iter());
    for step in steps.into_iter().chain([Operation::With(IntOp::And, mask)]) {
        result = match step {
            Operation::With(op, bits) => b.int_with(op, result, bits, Type::WORD),
            Operation::Onto(op) => b.int(op, *below.next().expect("each was counted"), result, Type::WORD),
        };
    }
    let result = if is_fixnum { b.tag(result) } else { b.call(helper::rb_ull2inum, [result]) };
    b.count(Path::MaskedArithmetic);
    b.replace(count, result);
    b.next = end;
    Ok(())
}

/// The steps after the current instruction, the mask, and the pc after that is applied.
fn read_steps(b: &mut Builder) -> Try<(Vec<Operation>, i64, Pc)> {
    let (mut steps, mut pc) = (Vec::new(), b.next);
    let mut next = |b: &Builder| {
        let decoded = b.iseq.decode(pc);
        let at = std::mem::replace(&mut pc, decoded.next);
        require(!decoded.traced && !b.oracle.is_join(b.iseq, at)).map(|()| (at, decoded))
    };
    while steps.len() < STEP_LIMIT {
        let (at, decoded) = next(b)?;
        let Ok(number) = integer(b, decoded.instruction) else {
            let op = operator(b, at)?;
            require(op != IntOp::ShiftLeft).map(|()| steps.push(Operation::Onto(op)))?;
            continue;
        };
        let (at, decoded) = next(b)?;
        match (operator(b, at)?, number.as_unsigned()) {
            (IntOp::And, Some(mask)) => return Ok((steps, mask as i64, decoded.next)),
            (IntOp::ShiftLeft, None | Some(64..)) => break,
            (op, _) => steps.push(Operation::With(op, number.low_bits())),
        }
    }
    Err(Stop::Decline)
}

fn integer(b: &mut Builder, instruction: Instruction) -> Try<Value> {
    let value = match instruction {
        Instruction::PutOne => Value::fixnum(1),
        Instruction::PutObject(value) => value,
        Instruction::GetConstantPath(cache) => constant::fold(b, cache).and_then(|it| need(b.as_constant(it)))?,
        _ => return Err(Stop::Decline),
    };
    require(value.class() == Some(Core::Integer.class())).map(|()| value)
}

/// Declines unless the instruction calls one of Integer's own methods, when its receiver is one.
fn operator(b: &mut Builder, pc: Pc) -> Try<IntOp> {
    use Instruction::{And, Append, Minus, Or, Plus, SendWithoutBlock, Times};
    let (Plus(site) | Minus(site) | Times(site) | Append(site) | And(site) | Or(site) | SendWithoutBlock(site)) =
        b.iseq.decode(pc).instruction
    else {
        return Err(Stop::Decline);
    };
    let info = site.info();
    require(info.has(CallFlags::SIMPLE) && info.argc() == 1)?;
    let (name, op) = need(OPERATORS.into_iter().find(|(name, _)| info.name() == Some(Id::named(name))))?;
    require(!cache::must_evict(b, pc, Id::named(name)))?;
    require(b.find_c_method(Core::Integer, name)?.visibility() == Visibility::Public).map(|()| op)
}

fn low_bits(b: &mut Builder, number: Val) -> Try<Val> {
    let ty = b.exact_type(number)?;
    require(ty.class() == Some(Core::Integer.class()))?;
    Ok(if ty == Type::FIXNUM { b.untag(number) } else { b.call(helper::low_bits, [number]) })
}
