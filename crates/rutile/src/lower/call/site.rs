//! What a call passes, with its splat expanded and its block argument understood.

use super::keywords;
use super::plan::Splat;
use crate::lower::builder::Builder;
use crate::lower::instructions::hash;
use crate::lower::intrinsic::is_core;
use crate::lower::profile::{Answer, HandlerKind};
use crate::lower::{Try, items, need, require};
use crate::observe::stats::Path;
use crate::runtime::helper;
use ir::{Comparison, Op, Reason, Type, Val};
use vm::abi::*;
use vm::{CallData, CallFlags, CallInfo, Core, Id, Iseq, IseqKind, Value};

/// A call with more arguments goes through the VM.
const ARGUMENT_LIMIT: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    None,
    /// Written in the frame at this depth.
    Literal(u8, Iseq),
    /// A handler, which may turn out to be none.
    Handler(Val),
}

impl Block {
    pub fn as_symbol(self, b: &Builder) -> Option<Value> {
        let Self::Handler(handler) = self else { return None };
        b.as_constant(handler).filter(|constant| constant.is_static_symbol())
    }

    /// The block given to the enclosing method.
    pub fn given(b: &mut Builder) -> Try<Self> {
        let (block, level) = b.given_block()?;
        let Self::Handler(handler) = block else { return Ok(block) };
        let is_none = |b: &mut Builder| {
            require(b.ask_handler(level)? == HandlerKind::None)?;
            let none = b.is_test(handler, Type::FALSE);
            b.expect(none, Reason::Identity)
        };
        Ok(is_none(b).map_or(block, |()| Self::None))
    }
}

#[derive(Clone)]
pub struct CallSite {
    /// `None` once it no longer describes the arguments, or if no bytecode makes this call.
    pub written: Option<CallData>,
    /// How many stack slots the call consumes.
    pub operands: usize,
    /// `None` for `yield`.
    pub receiver: Option<Val>,
    /// The positional ones, then a value for each keyword.
    pub arguments: Vec<Val>,
    pub keywords: Vec<Value>,
    pub block: Block,
    pub may_call_private: bool,
    pub is_super: bool,
    /// Whether a block may take the items of a lone argument.
    pub may_spread: bool,
    /// Whether the keywords were the pairs of a Hash, even if there are none.
    pub has_spread_keywords: bool,
    /// The Array whose items are the last positional arguments.
    pub splat: Option<(Val, Splat)>,
}

impl CallSite {
    pub fn read(b: &mut Builder, data: CallData, receiver: Option<Val>, literal: Option<Iseq>) -> Try<Self> {
        let info = data.info();
        require(info.argc() <= ARGUMENT_LIMIT)?;
        let above = usize::from(info.has(CallFlags::BLOCK_ARGUMENT));
        let mut site = Self {
            written: Some(data),
            operands: usize::from(receiver.is_some()) + info.argc() + above,
            receiver,
            arguments: (above..above + info.argc()).rev().map(|distance| b.peek(distance)).collect(),
            keywords: info.keywords(),
            block: if above == 1 {
                block_argument(b)?
            } else {
                literal.map_or(Block::None, |iseq| Block::Literal(b.frame.level(), iseq))
            },
            may_call_private: info.has(CallFlags::FUNCTION),
            is_super: false,
            may_spread: true,
            has_spread_keywords: false,
            splat: None,
        };
        if info.has(CallFlags::KEYWORD_SPLAT) {
            site.spread_keywords(b)?;
        }
        if info.has(CallFlags::SPLAT) {
            site.expand_splat(b, info)?;
        }
        Ok(site)
    }

    /// A public call that takes nothing off the stack.
    pub fn unwritten(receiver: Val, arguments: Vec<Val>) -> Self {
        let (receiver, keywords, block) = (Some(receiver), Vec::new(), Block::None);
        Self {
            written: None,
            operands: 0,
            receiver,
            arguments,
            keywords,
            block,
            may_call_private: false,
            is_super: false,
            may_spread: true,
            has_spread_keywords: false,
            splat: None,
        }
    }

    /// The call's own description, where the VM would go by that.
    pub fn plain_data(&self) -> Option<CallData> {
        self.written.filter(|_| !self.is_super)
    }

    /// Reads `receiver.name(a, ...)`, in the method that takes `...`. Its own arguments lie under its locals, and the
    /// call info that describes them is on top of the stack.
    pub fn forwarding(b: &mut Builder, data: CallData, receiver: Val) -> Try<Self> {
        let (own, described) = (data.info(), b.peek(0));
        require(b.iseq.kind() == IseqKind::Method && !own.has(CallFlags::SPLAT))?;
        let passed = need(b.identity(described)?.as_call_info())?;
        require(own.argc() + passed.argc() <= ARGUMENT_LIMIT)?;
        // Whatever one call does to such a splat, the next that is given `...` sees.
        require(!passed.has(CallFlags::OWN_SPLAT) && !passed.has(CallFlags::OWN_KEYWORD_SPLAT))?;

        let mut arguments: Vec<Val> = (1..=own.argc()).rev().map(|distance| b.peek(distance)).collect();
        let under_locals = b.iseq.local_count() + ENV_WORDS as usize;
        arguments.extend((under_locals..under_locals + passed.argc()).rev().map(|index| b.load_local(index as u32, 0)));
        let mut site = Self {
            written: None,
            operands: own.operands(),
            receiver: Some(receiver),
            arguments,
            keywords: passed.keywords(),
            block: Block::given(b)?,
            may_call_private: own.has(CallFlags::FUNCTION),
            is_super: false,
            may_spread: true,
            has_spread_keywords: false,
            splat: None,
        };
        if passed.has(CallFlags::KEYWORD_SPLAT) {
            site.spread_keywords(b)?;
        }
        if passed.has(CallFlags::SPLAT) {
            site.expand_splat(b, passed)?;
        }
        b.count(Path::Forward);
        Ok(site)
    }

    fn spread_keywords(&mut self, b: &mut Builder) -> Try {
        let splatted = need(self.arguments.pop())?;
        let pairs = keywords::spread(b, splatted)?;
        require(self.arguments.len() + pairs.len() <= ARGUMENT_LIMIT)?;
        (self.written, self.may_spread, self.has_spread_keywords) = (None, false, b.type_of(splatted) != Type::NIL);
        self.keywords.extend(pairs.iter().map(|pair| pair.0));
        self.arguments.extend(pairs.iter().map(|pair| pair.1));
        Ok(())
    }

    fn expand_splat(&mut self, b: &mut Builder, info: CallInfo) -> Try {
        require(self.keywords.is_empty() || self.has_spread_keywords)?;
        let index = self.positional() - 1;
        let array = self.arguments[index];
        self.spread(b, index)?;
        let splat = Splat { items: self.positional() - index, had_keywords: info.has(CallFlags::KEYWORD_SPLAT) };
        self.splat = Some((array, splat));
        // A Hash that `ruby2_keywords` has marked would be keywords, even one that comes before an empty splat.
        if let Some(&last) = self.arguments.last().filter(|_| self.keywords.is_empty()) {
            let seen = b.sample(last).ok();
            require(!b.has_seen(last, Answer::Keywords, seen.is_some_and(Value::is_marked_as_keywords)))?;
            let is_keywords =
                if b.has_seen(last, Answer::LastHash, seen.is_some_and(|it| Type::kind_of(it) == Type::HASH)) {
                    let answer = b.call(helper::is_marked_as_keywords, [last]);
                    b.truthy(answer)
                } else {
                    b.is_test(last, Type::HASH)
                };
            b.bet(!is_keywords, Reason::Class)?;
        }
        b.count(Path::Splat);
        Ok(())
    }

    pub fn positional(&self) -> usize {
        self.arguments.len() - self.keywords.len()
    }

    pub fn receiver(&self) -> Val {
        self.receiver.expect("a method call has a receiver")
    }

    /// Replaces argument `index`, an array, with its items.
    pub fn spread(&mut self, b: &mut Builder, index: usize) -> Try {
        let source = self.arguments[index];
        b.insist(source, Type::ARRAY)?;
        let look = |b: &mut Builder| need(b.sample(source)?.as_array().map(|array| Answer::Length(array.length())));
        let count =
            b.ask(Some(source), look, |answer| if let Answer::Length(count) = answer { Some(count) } else { None })?;
        require(self.arguments.len() + count <= ARGUMENT_LIMIT)?;
        let length = b.emit(Op::ArrayLength(source), Type::WORD);
        let same = b.compare_with(length, Comparison::Equal, count as i64);
        b.expect(same, Reason::Length)?;

        let items = items::first_items(b, source, count);
        self.arguments.splice(index..=index, items);
        self.written = None;
        Ok(())
    }

    /// Stores all of the frame but the call's operands, and boxes those. Returns the index of their first slot. After this
    /// the call cannot decline.
    pub fn store_what_is_below(&mut self, b: &mut Builder) -> usize {
        b.store_locals();
        b.store_stack_up_to(b.depth() - self.operands);
        self.box_operands(b);
        b.depth() - self.operands
    }

    pub fn box_operands(&mut self, b: &mut Builder) {
        for value in self.receiver.iter_mut().chain(&mut self.arguments) {
            *value = b.boxed(*value);
        }
    }

    /// Rewrites the call's operands as the receiver and then the arguments, all stored. Returns the index of the first
    /// argument's slot. After this the call cannot decline.
    pub fn commit(&mut self, b: &mut Builder) -> usize {
        let bottom = self.store_what_is_below(b);
        let values = || self.receiver.iter().chain(&self.arguments).copied();
        let in_place = values().zip(bottom..).take_while(|&(value, index)| b.has_stored(index, value)).count();
        b.discard(self.operands - in_place);
        values().skip(in_place).for_each(|value| b.push(value));
        self.operands = values().count();
        b.store_stack();
        b.depth() - self.arguments.len()
    }

    /// A new Hash of the keywords at these indices.
    pub fn keyword_hash(&self, b: &mut Builder, indices: impl ExactSizeIterator<Item = usize>) -> Val {
        let pair = |index: usize| [b.constant(self.keywords[index]), self.arguments[self.positional() + index]];
        let pairs: Vec<[Val; 2]> = indices.map(pair).collect();
        hash::with_constant_keys(b, &pairs).unwrap_or_else(|_| {
            let size = b.word(pairs.len());
            let hash = b.call(helper::rb_hash_new_with_size, [size]);
            for [key, value] in pairs {
                b.call(helper::rb_hash_aset.that_cannot_raise(), [hash, key, value]);
            }
            hash
        })
    }
}

/// `&value`, for the values that need no `to_proc`.
fn block_argument(b: &mut Builder) -> Try<Block> {
    let value = b.peek(0);
    let class = b.class_of(value)?;
    if class == Core::Nil.class() {
        Ok(Block::None)
    } else if Some(class) == Value::block_proxy().class() {
        Block::given(b)
    } else if class == Core::Proc.class() {
        Ok(Block::Handler(value))
    } else {
        require(class == Core::Symbol.class() && b.may_bet())?;
        let to_proc = b.find_method(class, Id::named("to_proc"))?;
        require(is_core(to_proc, Core::Symbol, "to_proc"))?;
        // Where refinements are active, the VM wraps the symbol so that they apply.
        b.bet_on_no_refinements()?;
        Ok(Block::Handler(value))
    }
}
