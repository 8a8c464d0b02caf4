//! The verifier and the printer, on IR built by hand.

use rutile_ir::{
    Base, Comparison, Constant, Edge, EdgeId, EdgeKind, Exit, FixnumOp, FloatOp, FrameState, Function, Op, Place,
    Predicate, Reason, Slot, SlotState, Terminator, Test, Type, Val, Width, verify,
};
use vm::{Pc, Value};

const RETRY: EdgeKind = EdgeKind::Retry(Reason::Class);

fn param(f: &mut Function, ty: Type) -> Val {
    f.push(Op::Param(Place::Register(f.size() as u8)), ty)
}

fn fixnum(f: &mut Function, number: i64) -> Val {
    f.push(Op::Const(Constant::Value(Value::fixnum(number).into())), Type::FIXNUM)
}

/// An operand stack of these values, none of them stored.
fn stack(f: &Function, values: &[Val]) -> FrameState<Val> {
    let slot =
        |(index, &value): (u16, &Val)| SlotState { slot: Slot::Stack(index), ty: f[value].ty, value: Some(value) };
    FrameState { stored: 0, slots: (0..).zip(values).map(slot).collect(), ..FrameState::unknown(values.len() as u16) }
}

fn edge(f: &mut Function, kind: EdgeKind, values: &[Val]) -> EdgeId {
    f.add_edge(Edge { kind, pc: Pc(4), state: stack(f, values) })
}

fn guard(f: &mut Function, test: Test, kind: EdgeKind) -> Val {
    let miss = edge(f, kind, &[]);
    f.push(Op::Guard(test, Exit::Edge(miss)), Type::NOTHING)
}

fn is_fixnum(value: Val) -> Test {
    Test::that(Predicate::Is(value, Type::ANY, Type::FIXNUM))
}

fn add(f: &mut Function, a: Val, b: Val) -> Val {
    let overflow = edge(f, EdgeKind::Retry(Reason::Overflow), &[a, b]);
    f.push(Op::Fixnum(FixnumOp::Add, a, b, Some(Exit::Edge(overflow))), Type::FIXNUM)
}

fn run_ruby(f: &mut Function) -> Val {
    let started = param(f, Type::ANY);
    f.push(Op::FinishCall(started, 0), Type::ANY)
}

fn build(body: impl FnOnce(&mut Function) -> Terminator) -> Function {
    let mut function = Function::default();
    function.terminator = Some(body(&mut function));
    function
}

#[track_caller]
fn assert_rejected(problem: &str, body: impl FnOnce(&mut Function) -> Terminator) {
    assert_eq!(verify(&build(body)), Err(problem.into()));
}

/// `count + 1 < 10`, with a double on the stack beneath it.
fn sample(f: &mut Function) -> Terminator {
    let flonum = param(f, Type::FLONUM);
    f.note_origin(Pc(0), "opt_mult");
    let double = f.push(Op::UnboxFlonum(flonum), Type::DOUBLE);
    let square = f.push(Op::Float(FloatOp::Mul, double, double), Type::DOUBLE);
    f.note_origin(Pc(2), "getlocal");
    let count = f.push(Op::Load(Base::Stack.at(-32), Width::Word), Type::ANY);
    f.note_origin(Pc(4), "opt_plus");
    guard(f, is_fixnum(count), RETRY);
    let (one, ten) = (fixnum(f, 1), fixnum(f, 10));
    let sum = add(f, count, one);
    f.push(Op::Store(Base::Stack.at(-32), Width::Word, sum), Type::NOTHING);
    let (then, otherwise) =
        (edge(f, EdgeKind::Join, &[square]), edge(f, EdgeKind::Exit(Reason::Tracing), &[square, sum]));
    Terminator::If(Test::compare(sum, Comparison::Less, ten), then, otherwise)
}

#[test]
fn good_ir_is_accepted() {
    assert_eq!(verify(&build(sample)), Ok(()));
}

#[test]
fn ir_prints_as_text() {
    insta::assert_snapshot!(build(sample).to_string());
}

#[test]
fn a_function_needs_a_terminator() {
    assert_eq!(verify(&Function::default()), Err("no terminator".into()));
}

#[test]
fn a_value_is_defined_before_it_is_used() {
    let undefined = param(&mut Function::default(), Type::FLONUM);
    assert_rejected("v0: v0 is used before it is defined", |f| {
        Terminator::Return(f.push(Op::UnboxFlonum(undefined), Type::DOUBLE))
    });
}

#[test]
fn a_guard_has_no_result() {
    assert_rejected("terminator: v1 is no value", |f| {
        let value = param(f, Type::ANY);
        Terminator::Return(guard(f, is_fixnum(value), RETRY))
    });
}

#[test]
fn an_operand_has_the_type_that_its_op_needs() {
    type Use = fn(Val) -> Op;
    let cases: [(Type, Use, &str); 6] = [
        (Type::FLOAT, Op::UnboxFlonum, "Float, not Flonum"),
        (Type::FLONUM, Op::SquareRoot, "Flonum, not double"),
        (Type::FIXNUM, Op::WordToDouble, "Fixnum, not word"),
        (Type::HEAP, Op::ArrayLength, "Heap, not Array"),
        (Type::ANY, |value| Op::Load(value.at(8), Width::Word), "Any, not Heap|word"),
        (Type::DOUBLE, |value| Op::Store(Base::Stack.at(0), Width::Word, value), "double, not Any|word"),
    ];
    for (ty, op, problem) in cases {
        assert_rejected(&format!("v1: v0 is {problem}"), |f| {
            let operand = param(f, ty);
            Terminator::Return(f.push(op(operand), Type::ANY))
        });
    }
}

#[test]
fn a_guard_narrows_only_to_what_passes_it() {
    assert_rejected("v2: v0 is Nil, not Fixnum", |f| {
        let value = param(f, Type::FIXNUM.or(Type::NIL));
        guard(f, !is_fixnum(value), RETRY);
        Terminator::Return(add(f, value, value))
    });
}

#[test]
fn only_a_ruby_value_is_returned() {
    assert_rejected("terminator: v0 is word, not Any", |f| Terminator::Return(param(f, Type::WORD)));
}

#[test]
fn only_constants_survive_a_call_to_ruby_code() {
    let across = |f: &mut Function, value| {
        run_ruby(f);
        Terminator::Return(value)
    };
    assert_rejected("terminator: v0 is used after a call to Ruby code", |f| {
        let value = param(f, Type::ANY);
        across(f, value)
    });
    let with_constant = build(|f| {
        let value = fixnum(f, 1);
        across(f, value)
    });
    assert_eq!(verify(&with_constant), Ok(()));
}

#[test]
fn an_instruction_that_ran_ruby_code_is_not_run_again() {
    for kind in [RETRY, EdgeKind::Exit(Reason::Tracing)] {
        assert_rejected("v2: an instruction is retried after it ran Ruby code", |f| {
            let result = run_ruby(f);
            guard(f, is_fixnum(result), kind);
            Terminator::Return(result)
        });
    }
}

#[test]
fn an_edge_accounts_for_the_whole_stack() {
    assert_rejected("terminator: stack slot 1 is neither stored nor named", |f| {
        let state = FrameState { stored: 1, ..FrameState::unknown(2) };
        Terminator::Jump(f.add_edge(Edge { kind: EdgeKind::Join, pc: Pc(0), state }))
    });
}

#[test]
fn a_stored_slot_is_boxed() {
    assert_rejected("terminator: v0 is double, not Any", |f| {
        let double = param(f, Type::DOUBLE);
        let state = FrameState { stored: 1, ..stack(f, &[double]) };
        Terminator::Jump(f.add_edge(Edge { kind: EdgeKind::Join, pc: Pc(0), state }))
    });
}

#[test]
fn the_cases_of_a_switch_ascend() {
    for keys in [[5, 3], [3, 3]] {
        assert_rejected("terminator: cases are out of order", |f| {
            let (value, to) = (param(f, Type::FIXNUM), edge(f, EdgeKind::Join, &[]));
            Terminator::Switch(value, keys.map(|key| (key, to)).into(), to)
        });
    }
}
