//! Blocks that are symbols. Each calls the public method of its name on its first argument.

use super::method;
use super::site::{Block, CallSite};
use crate::lower::builder::Builder;
use crate::lower::profile::Answer;
use crate::lower::{Try, need, require};
use crate::observe::stats::Path;
use ir::{Comparison, Op, Reason, Test, Type, Val, Width};
use vm::abi::*;
use vm::{Id, Value, Visibility};

fn ask_name(b: &mut Builder, about: Option<Val>, look: impl FnOnce(&mut Builder) -> Try<Value>) -> Try<Id> {
    let look = |b: &mut Builder| need(Some(look(b)?).filter(|it| it.is_static_symbol()).and_then(Value::as_id));
    b.ask(
        about,
        |b| look(b).map(Answer::Symbol),
        |answer| if let Answer::Symbol(name) = answer { Some(name) } else { None },
    )
}

fn expect_symbol(b: &mut Builder, found: Val, name: Id) -> Try<Id> {
    let wanted = b.constant(name.symbol());
    b.expect(Test::compare(found, Comparison::Equal, wanted), Reason::Identity).map(|()| name)
}

/// Declines unless the enclosing method's block is a symbol.
pub fn given(b: &mut Builder) -> Try<Id> {
    let (block @ Block::Handler(handler), level) = b.given_block()? else { return need(None) };
    if let Some(symbol) = block.as_symbol(b) {
        return need(symbol.as_id());
    }
    let name = ask_name(b, None, |b| need(b.samples().env().outer(level).block_handler().as_object()))?;
    expect_symbol(b, handler, name)
}

/// Declines unless the Proc is made from a symbol.
pub fn of_proc(b: &mut Builder, procedure: Val) -> Try<Id> {
    b.insist_on_proc(procedure)?;
    let name = ask_name(b, Some(procedure), |b| need(need(b.sample(procedure)?.as_proc())?.symbol()))?;
    let data = b.load(procedure.at(DATA_POINTER.offset), Type::WORD);
    let kind = b.emit(Op::Load(data.at(PROC_BLOCK_TYPE.offset), Width::Half), Type::WORD);
    let is_symbolic = b.compare_with(kind, Comparison::Equal, BLOCK_TYPE_SYMBOL.into());
    b.expect(is_symbolic, Reason::Identity)?;
    let symbol = b.load(data.at(PROC_SYMBOL.offset), Type::ANY);
    expect_symbol(b, symbol, name)
}

pub fn call(b: &mut Builder, mut site: CallSite, name: Id) -> Try {
    require(site.splat.is_none() && site.block == Block::None && site.keywords.is_empty())?;
    require(!site.has_spread_keywords && !site.arguments.is_empty())?;
    let receiver = site.arguments.remove(0);
    let class = b.class_of(receiver)?;
    require(b.find_method(class, name)?.visibility() == Visibility::Public)?;
    (site.receiver, site.written, site.is_super) = (Some(receiver), None, false);
    b.count(Path::SymbolCall);
    method::call_named(b, site, class, name)
}
