//! Local variables, block parameters and the other things that live in an environment.

use crate::lower::builder::Builder;
use crate::lower::builder::frames::{LoadKey, VariableCell};
use crate::lower::call::Block;
use crate::lower::profile::{Answer, HandlerKind};
use crate::lower::{OrGeneral, Try, require};
use crate::runtime::helper;
use ir::{IntOp, Op, Predicate, Reason, Test, Type, Val};
use vm::Value;
use vm::abi::*;

impl Builder<'_> {
    pub fn load_local(&mut self, index: u32, level: u32) -> Val {
        let address = self.local_address(index, level);
        let value = self.load(address, Type::ANY);
        self.set_sample(value, self.oracle.samples().map(|samples| samples.local(index, level)));
        value
    }

    pub fn local(&mut self, index: u32, level: u32) -> Val {
        if let Some(variable) = self.local_variable(index, level) {
            return self.read_variable(variable);
        }
        let value = self.mode.recall(LoadKey::Local(index, level)).unwrap_or_else(|| self.load_local(index, level));
        self.mode.remember(LoadKey::Local(index, level), value);
        value
    }
}

pub fn get(b: &mut Builder, index: u32, level: u32) {
    let value = b.local(index, level);
    b.push(value);
}

pub fn set(b: &mut Builder, index: u32, level: u32) {
    let value = b.peek(0);
    if let Some(variable) = b.local_variable(index, level) {
        *b.frame.cell(variable) = VariableCell::Held(value);
        if b.capabilities.defers_stores {
            b.frame.unstore(variable)
        } else {
            b.store_variable(variable)
        }
        return b.discard(1);
    }
    // Nothing may collect between the barrier and the store.
    let (value, address) = (b.boxed(value), b.local_address(index, level));
    if b.type_of(value).may_be(Type::HEAP) && (level > 0 || !b.oracle.has_private_locals(b.iseq)) {
        let env = b.env(level);
        let env = b.address_of(env);
        b.emit(Op::EnvBarrier(env), Type::NOTHING);
    }
    b.store(address, value);
    b.discard(1);
    b.mode.remember(LoadKey::Local(index, level), value);
}

/// With `proxy`, the block is only to be called or passed on, so it needs no Proc.
pub fn get_block_param(b: &mut Builder, index: u32, level: u32, proxy: bool) -> Try {
    let value = read_block_param(b, index, level, proxy).or_general(|| {
        let arguments = [b.ec(), b.env_pointer(level), b.word(index), b.word(proxy)];
        let value = b.call(helper::block_param, arguments);
        b.forget_locals();
        Ok(value)
    })?;
    b.push(value);
    Ok(())
}

fn read_block_param(b: &mut Builder, index: u32, level: u32, proxy: bool) -> Try<Val> {
    let block = b.block_at(level);
    let look = |b: &mut Builder| {
        let env = b.samples().env().outer(level);
        Ok(Answer::Handler(if env.has(FRAME_MODIFIED_BLOCK_PARAM) {
            HandlerKind::Replaced
        } else {
            b.handler_seen(level)
        }))
    };
    let seen = match block {
        Block::None => HandlerKind::None,
        Block::Literal(..) => HandlerKind::Literal,
        Block::Handler(_) => b.ask(None, look, Answer::as_handler)?,
    };
    let is_captured = matches!(seen, HandlerKind::Literal | HandlerKind::Function);
    require(seen != HandlerKind::Symbol && (proxy || !is_captured))?;
    // A frame that the VM has never had cannot have been changed.
    let flags = b.real_env(level).map(|env| env.plus(ENV_FLAGS.offset));
    let assigned = flags.map(|flags| Test::that(Predicate::AnyBitAt(flags, FRAME_MODIFIED_BLOCK_PARAM as u32)));
    match (assigned, block) {
        (Some(assigned), Block::Handler(_)) => {
            b.expect(Test { expected: seen == HandlerKind::Replaced, ..assigned }, Reason::Identity)?
        }
        (Some(assigned), _) => b.bet(!assigned, Reason::Frame)?,
        (None, _) => require(seen != HandlerKind::Replaced)?,
    }
    match (seen, block) {
        (HandlerKind::Replaced, _) => return Ok(b.local(index, level)),
        (HandlerKind::Proc, Block::Handler(handler)) => return b.insist_on_proc(handler).map(|()| handler),
        (_, Block::Handler(handler)) => {
            let test = b.is_test(handler, if is_captured { Type::FIXNUM } else { Type::FALSE });
            b.expect(test, Reason::Identity)?;
        }
        _ => {}
    }
    Ok(b.constant(if is_captured { Value::block_proxy() } else { Value::NIL }))
}

pub fn set_block_param(b: &mut Builder, index: u32, level: u32) {
    b.show_frames();
    set(b, index, level);
    let address = b.env_field(level, ENV_FLAGS.offset);
    let flags = b.load(address, Type::WORD);
    let flags = b.int_with(IntOp::Or, flags, FRAME_MODIFIED_BLOCK_PARAM as i64, Type::WORD);
    b.store(address, flags);
}

/// Whether a keyword was given. A local holds the omitted ones: as bits, or in a Hash if there are many.
pub fn check_keyword(b: &mut Builder, omitted: u32, keyword: u32) {
    let omitted = b.local(omitted, 0);
    let few = b.iseq.params().keywords.is_some_and(|keywords| keywords.names.len() < KEYWORD_BITS);
    let given = if few {
        b.boolean(!Test::that(Predicate::AnyBit(omitted, 2 << keyword)))
    } else {
        let keyword = b.word(keyword);
        b.call(helper::keyword_given, [omitted, keyword])
    };
    b.push(given);
}

/// A flip-flop's state or, if `kind` is not zero, a part of the last match.
pub fn get_special(b: &mut Builder, key: u32, kind: u32) {
    b.show_frames();
    let value = if kind == 0 {
        let arguments = [b.ec(), b.word(key)];
        b.call(helper::get_special, arguments)
    } else {
        let last_match = b.call(helper::last_match, []);
        match kind {
            MATCH_WHOLE => b.call(helper::rb_reg_last_match, [last_match]),
            MATCH_BEFORE => b.call(helper::rb_reg_match_pre, [last_match]),
            MATCH_AFTER => b.call(helper::rb_reg_match_post, [last_match]),
            MATCH_LAST_GROUP => b.call(helper::rb_reg_match_last, [last_match]),
            group => {
                let group = b.word(group >> MATCH_GROUP_SHIFT);
                b.call(helper::rb_reg_nth_match, [group, last_match])
            }
        }
    };
    b.push(value);
}

pub fn set_special(b: &mut Builder, key: u32) {
    b.show_frames();
    let arguments = [b.ec(), b.word(key), b.peek(0)];
    b.call(helper::set_special, arguments);
    b.discard(1);
}
