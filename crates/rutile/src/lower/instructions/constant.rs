//! Constants, class variables and globals.

use crate::lower::builder::Builder;
use crate::lower::builder::questions::may_keep;
use crate::lower::profile::Answer;
use crate::lower::{Dependency, OrGeneral, Stop, Try, need, require};
use crate::observe::stats::Path;
use crate::runtime::helper;
use ir::{Comparison, Predicate, Reason, Test, Type, Val};
use vm::abi::*;
use vm::{ConstantCache, Id, IseqKind, MethodBody, Value};

pub fn get_path(b: &mut Builder, cache: ConstantCache) -> Try {
    let value = fold(b, cache).or_general(|| fold_in_method(b, cache)).or_general(|| read_cache(b, cache)).or_general(
        || {
            let arguments = [b.ec(), b.control_frame(), b.pointer(cache.address(), "cache")];
            let look_up = |b: &mut Builder| b.call(helper::rb_vm_opt_getconstant_path, arguments);
            Ok(if cache.value().is_none() { b.passing_call(look_up) } else { look_up(b) })
        },
    )?;
    b.push(value);
    Ok(())
}

pub(super) fn fold(b: &mut Builder, cache: ConstantCache) -> Try<Val> {
    require(cache.is_universal(!b.oracle.is_single_ractor()))?;
    cached_value(b, cache).inspect(|_| b.count(Path::ConstantFolded))
}

fn cached_value(b: &mut Builder, cache: ConstantCache) -> Try<Val> {
    require(cache.path().all(|name| b.oracle.depend(Dependency::Constant(name))))?;
    need(cache.value()).map(|value| b.constant(value))
}

/// Within `class << self`, the value holds for one lexical scope. A method has one, which its plain blocks share.
fn fold_in_method(b: &mut Builder, cache: ConstantCache) -> Try<Val> {
    let mut scopes = std::iter::successors(Some(b.iseq), |iseq| iseq.parent()).zip(0..);
    let (home, level) = need(scopes.find(|(iseq, _)| iseq.kind() != IseqKind::Block))?;
    require(home.kind() == IseqKind::Method && cache.value().is_some() && b.oracle.is_single_ractor())?;
    let is_inlined = b.frame.level() > 0 && level == 0;
    let look = |b: &mut Builder| {
        let env = b.samples().env();
        require((0..level).all(|inner| env.outer(inner).is_of_plain_block()))?;
        need(env.outer(level).method().filter(|method| may_keep(method.defined_class())))
            .map(|it| Answer::Object(it.value()))
    };
    let method = match is_inlined {
        true => need(b.activation_at(b.frame.level()).method.open().as_method())?,
        false => {
            b.ask(None, look, |answer| if let Answer::Object(entry) = answer { entry.as_method() } else { None })?
        }
    };
    require(matches!(method.body(), MethodBody::Ruby(_)) && cache.holds_in(method))?;
    let value = cached_value(b, cache)?;
    for outwards in (0..=level).filter(|_| !is_inlined) {
        let address = b.env_field(outwards, ENV_METHOD.offset);
        let held = b.load(address, Type::ANY);
        let expected = b.constant(if outwards == level { method.value() } else { Value::FALSE });
        let same = b.identical(held, expected);
        b.expect(same, Reason::Identity)?;
    }
    b.count(Path::ScopedConstantFolded);
    Ok(value)
}

/// Reads the VM's inline cache, for a constant that depends on the lexical scope, keeps changing, or is not yet looked up.
fn read_cache(b: &mut Builder, cache: ConstantCache) -> Try<Val> {
    let pointer = b.pointer(cache.address(), "cache");
    let entry = b.load(pointer.at(CONSTANT_CACHE_ENTRY.offset), Type::WORD);
    let Some(seen) = cache.value() else {
        // Take the general path for now, and try again once that has filled the cache.
        let empty = b.compare_with(entry, Comparison::Equal, 0);
        b.defer_unless(empty);
        return Err(Stop::Decline);
    };
    // Another Ractor could refill the cache between the test and the load.
    require(b.oracle.is_single_ractor() && b.may_bet())?;
    b.oracle.hold(seen);
    let env = b.env_pointer(0);
    let hit = b.call(helper::rb_vm_ic_hit_p, [pointer, env]);
    b.bet(Test::that(Predicate::AnyBit(hit, 0xff)), Reason::Cache)?;
    let value = b.load(entry.at(CONSTANT_ENTRY_VALUE.offset), Type::ANY);
    b.set_sample(value, Some(seen));
    Ok(value)
}

pub fn get(b: &mut Builder, name: Id) {
    let arguments = [b.ec(), b.peek(1), b.word(name.bits()), b.peek(0)];
    let value = b.call(helper::rb_vm_get_ev_const, arguments);
    b.replace(2, value);
}

pub fn get_class_variable(b: &mut Builder, name: Id, cache: usize) {
    let arguments = [b.constant(b.iseq.value()), b.control_frame(), b.word(name.bits()), b.pointer(cache, "cache")];
    let value = b.call(helper::rb_vm_getclassvariable, arguments);
    b.push(value);
}

pub fn set_class_variable(b: &mut Builder, name: Id, cache: usize) {
    let arguments = [b.control_frame(), b.word(name.bits()), b.peek(0), b.pointer(cache, "cache")];
    b.call(helper::set_class_variable, arguments);
    b.discard(1);
}

pub fn get_global(b: &mut Builder, name: Id) {
    let name = b.word(name.bits());
    let value = b.call(helper::rb_gvar_get, [name]);
    b.push(value);
}

pub fn set_global(b: &mut Builder, name: Id) {
    let arguments = [b.word(name.bits()), b.peek(0)];
    b.call(helper::rb_gvar_set, arguments);
    b.discard(1);
}
