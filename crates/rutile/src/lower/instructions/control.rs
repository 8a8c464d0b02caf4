//! Branches, returns, throws and interrupts.

use crate::lower::builder::Builder;
use crate::lower::{OrGeneral, Try, require};
use crate::observe::stats::Path;
use crate::runtime::helper;
use ir::{Area, Base, Predicate, Reason, Terminator, Test, Type, Val};
use vm::abi::*;
use vm::version::{self, TargetedHooks};
use vm::{BasicOp, BuiltinType, Core, Pc, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TakenIf {
    Truthy,
    Falsy,
    Nil,
}

/// Exits if a hook listens. A `trace_` instruction has to test, because it keeps that form after its hooks are gone.
pub fn exit_if_tracing(b: &mut Builder) {
    let thread = b.load(Base::Ec.at(EC_THREAD.offset).within(Area::Fixed), Type::WORD);
    let ractor = b.load(thread.at(THREAD_RACTOR.offset).within(Area::Fixed), Type::WORD);
    // A failure to enable one leaves the VM's count of targeted hooks too low. Any other event then lets them run.
    let events = if b.iseq.has_own_hooks() { u32::MAX } else { b.iseq.events_at(b.pc) };
    let targeted = match version::targeted_hooks() {
        TargetedHooks::ByRactor(count) => ractor.at(count.offset),
        TargetedHooks::Global(count) => b.pointer(count, "targeted hooks").at(0),
    };
    for (hooks, mask) in [(ractor.at(RACTOR_EVENTS.offset), events), (targeted, u32::MAX)] {
        b.exit_unless(!Test::that(Predicate::AnyBitAt(hooks.within(Area::Hooks), mask)), Reason::Tracing);
    }
}

/// Lets signals and other threads in. Every loop and every return does, so nothing runs for long without.
pub fn poll(b: &mut Builder) {
    let pending = Test::that(Predicate::AnyBitAt(Base::Ec.at(EC_INTERRUPT_FLAG.offset), u32::MAX));
    if b.capabilities.exits_on_interrupt {
        b.exit_unless(!pending, Reason::Interrupt);
    } else if b.bet(!pending, Reason::Interrupt).is_err() {
        let ec = b.ec();
        b.call(helper::check_interrupts, [ec]);
    }
}

pub fn jump(b: &mut Builder, to: Pc) {
    b.mode.poll_before_jump(b, to);
    go(b, to);
}

/// Goes on at `to`, without a poll.
pub fn go(b: &mut Builder, to: Pc) {
    b.mode.go(b, to);
}

pub fn branch(b: &mut Builder, taken: TakenIf, to: Pc) {
    let condition = b.peek(0);
    let (test, taking) = match taken {
        TakenIf::Truthy => (b.truthy(condition), Value::TRUE),
        TakenIf::Falsy => (!b.truthy(condition), Value::FALSE),
        TakenIf::Nil => (b.is_test(condition, Type::NIL), Value::NIL),
    };
    match b.decide(test) {
        Some(false) => b.discard(1),
        Some(true) => {
            b.mode.poll_before_jump(b, to);
            b.discard(1);
            go(b, to);
        }
        None => b.mode.branch(b, test, taking, to),
    }
}

/// Goes to `to` if the test passes, and to the next instruction if not.
pub fn fork(b: &mut Builder, test: Test, to: Pc) {
    b.mode.fork(b, test, to);
}

/// `case` over literals. The code that follows tries each `when` in turn, and serves for any key.
pub fn case(b: &mut Builder, table: Value, otherwise: Pc) -> Try {
    const KEY_CLASSES: [Core; 7] =
        [Core::Integer, Core::Float, Core::String, Core::Symbol, Core::Nil, Core::True, Core::False];
    /// More keys than this are looked up in the table, so that a block fits in what is left of a zone.
    const COMPARED_LIMIT: usize = 2048;
    let hash = table.as_hash().expect("the operand is a Hash");
    let pairs = hash.pairs();
    if !KEY_CLASSES.into_iter().all(|class| b.is_intact(BasicOp::CaseEqual, class)) {
        b.discard(1);
        return Ok(());
    }
    let next = b.next;
    let target = |offset: Value| next.offset(offset.as_fixnum().expect("a case table holds offsets"));
    let key = b.peek(0);
    let by_identity = b.exact_type(key).and_then(|ty| {
        require(ty.is(Type::IMMEDIATE.without(Type::FLONUM)) && pairs.len() <= COMPARED_LIMIT)?;
        let cases = pairs.iter().filter(|(key, _)| Type::kind_of(*key) == ty);
        Ok((key, cases.map(|&(key, offset)| (key.bits() as i64, target(offset))).collect(), otherwise))
    });
    let (value, cases, default) = by_identity.or_general(|| {
        let unmatched = Value::fixnum(i64::from(otherwise.0) - i64::from(next.0));
        let arguments = [b.constant(table), key, b.constant(unmatched)];
        let offsets = pairs.iter().map(|pair| pair.1).chain([unmatched]);
        let is_found =
            |&(key, offset): &(Value, Value)| key.byte_count().is_none() || hash.look_up_case(key) == Some(offset);
        let is_by_string = b.type_of(key).is(Type::STRING) && pairs.iter().all(is_found);
        Ok((
            b.call(if is_by_string { helper::string_case_offset } else { helper::case_offset }, arguments),
            offsets.map(|offset| (offset.bits() as i64, target(offset))).collect(),
            next,
        ))
    })?;
    b.discard(1);
    switch(b, value, cases, default);
    Ok(())
}

fn switch(b: &mut Builder, value: Val, mut cases: Vec<(i64, Pc)>, default: Pc) {
    b.count(Path::Switch);
    cases.sort_unstable();
    cases.dedup();
    b.mode.switch(b, value, &cases, default);
}

pub fn check_match(b: &mut Builder, flags: u32) {
    let arguments = [b.ec(), b.peek(1), b.peek(0), b.word(flags)];
    let matches = b.call(helper::rb_vm_check_match, arguments);
    b.replace(2, matches);
}

pub fn check_type(b: &mut Builder, builtin: u32) {
    let value = b.peek(0);
    let test = match BuiltinType(builtin) {
        BuiltinType::STRING => b.is_test(value, Type::STRING),
        BuiltinType::ARRAY => b.is_test(value, Type::ARRAY),
        BuiltinType::HASH => b.is_test(value, Type::HASH),
        _ => {
            let builtin = b.word(builtin);
            Test::that(Predicate::AnyBit(b.call(helper::rb_RB_TYPE_P, [value, builtin]), 0xff))
        }
    };
    let matches = b.boolean(test);
    b.replace(1, matches);
}

pub fn leave(b: &mut Builder) {
    let is_faulty =
        cfg!(debug_assertions) && crate::host::fault::is_planted(&b.iseq.name().label.to_string(), "result");
    let value = if is_faulty { b.constant(Value::NIL) } else { b.peek(0) };
    leave_with(b, value);
}

fn leave_with(b: &mut Builder, value: Val) {
    if b.frame.level() > b.outermost_level() {
        return b.return_to(b.frame.level() - 1, value);
    }
    poll(b);
    return_from_root(b, value);
}

/// Returns from the outermost frame, even if the current one is inlined.
pub fn return_from_root(b: &mut Builder, value: Val) {
    let value = b.boxed(value);
    b.store_shared_locals();
    b.terminate(Terminator::Return(value));
}

pub fn throw(b: &mut Builder, state: u32) {
    if b.throw_directly(state).is_ok() {
        return;
    }
    b.show_everything();
    let state = b.constant(Value::fixnum(state.into()));
    b.terminate(Terminator::Throw(state));
}
