//! Local variables, block parameters and the other things that live in an environment.

use super::builder::Builder;
use super::frame::Memory;
use super::{OrGeneral, Try, require};
use crate::ir::{Address, Base, Comparison, IntOp, Op, Predicate, Reason, Slot, Test, Type, Val};
use crate::runtime::helper;
use crate::vm::layout::*;
use crate::vm::{BlockHandler, IseqKind, Value};

/// The slot that tracks a local, which bytecode names by its distance from the end of its environment.
fn slot(index: u32, level: u32) -> Option<Slot> {
    let from_last = index as usize - ENV_WORDS as usize;
    (level == 0 && from_last < Slot::TRACKED).then_some(Slot::Local(from_last as u8))
}

impl Builder<'_> {
    /// The address of the environment `level` blocks out.
    pub fn env(&mut self, level: u32) -> Address {
        if level == 0 && self.oracle.has_private_locals() {
            return Base::Stack.at(-WORD);
        }
        let env = self.frame.recall(Memory::Env(level)).unwrap_or_else(|| match level.checked_sub(1) {
            None => self.load(Base::Frame.at(CFP_EP.offset), Type::WORD),
            Some(inner) => {
                let link = self.env_field(inner, ENV_SPECIAL.offset);
                self.load(link, Type::WORD)
            }
        });
        self.frame.remember(Memory::Env(level), env);
        env.at(if level == 0 { 0 } else { -(POINTER_TAG as i32) })
    }

    pub fn env_field(&mut self, level: u32, offset: i32) -> Address {
        let env = self.env(level);
        Address { offset: env.offset + offset, ..env }
    }

    pub fn env_pointer(&mut self, level: u32) -> Val {
        let env = self.env(level);
        self.address_of(env)
    }

    pub fn local_address(&mut self, index: u32, level: u32) -> Address {
        self.env_field(level, -(index as i32) * WORD)
    }

    /// The block given to the enclosing method. A handler passes for a Ruby value: none is `false`, and a captured
    /// block is a fixnum.
    pub fn block_handler(&mut self) -> Try<(Val, BlockHandler)> {
        let (home, level) = self.iseq.home();
        require(home.kind() == IseqKind::Method)?;
        Ok(self.block_handler_at(level))
    }

    fn block_handler_at(&mut self, level: u32) -> (Val, BlockHandler) {
        let address = self.env_field(level, ENV_SPECIAL.offset);
        let (handler, seen) = (self.load(address, Type::ANY), self.oracle.env().outer(level).block_handler());
        self.set_sample(handler, seen.as_object());
        (handler, seen)
    }

    pub fn block_given(&mut self) -> Try<Test> {
        let (handler, _) = self.block_handler()?;
        Ok(!self.compare_with(handler, Comparison::Equal, 0))
    }

    pub fn load_local(&mut self, index: u32, level: u32) -> Val {
        let address = self.local_address(index, level);
        let value = self.load(address, Type::ANY);
        self.set_sample(value, Some(self.oracle.local(index, level)));
        value
    }

    pub fn local(&mut self, index: u32, level: u32) -> Val {
        if let Some(slot) = slot(index, level) {
            return self.read(slot);
        }
        let value = self.frame.recall(Memory::Local(index, level)).unwrap_or_else(|| self.load_local(index, level));
        self.frame.remember(Memory::Local(index, level), value);
        value
    }
}

pub fn get(b: &mut Builder, index: u32, level: u32) {
    let value = b.local(index, level);
    b.push(value);
}

pub fn set(b: &mut Builder, index: u32, level: u32) {
    let value = b.peek(0);
    let value = b.boxed(value);
    if b.type_of(value).may_be(Type::HEAP) && (level > 0 || !b.oracle.has_private_locals()) {
        let env = b.env_pointer(level);
        b.emit(Op::EnvBarrier(env), Type::NOTHING);
    }
    let address = b.local_address(index, level);
    b.store(address, value);
    b.discard(1);
    match slot(index, level) {
        Some(slot) => b.hold(slot, value),
        None => b.frame.remember(Memory::Local(index, level), value),
    }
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
    let assigned = b.oracle.env().outer(level).has(FRAME_MODIFIED_BLOCK_PARAM);
    let (handler, seen) = b.block_handler_at(level);
    let procedure = seen.as_object().filter(|object| object.as_proc().is_some());
    require(assigned || seen == BlockHandler::NONE || procedure.is_some() || (proxy && seen.is_captured()))?;

    let flags = b.env_field(level, ENV_FLAGS.offset);
    let predicate = Predicate::AnyBitAt(flags, FRAME_MODIFIED_BLOCK_PARAM as u32);
    b.expect(Test { predicate, expected: assigned }, Reason::Identity)?;
    if assigned {
        return Ok(b.local(index, level));
    }
    if procedure.is_some() {
        return b.class_of(handler).map(|_| handler);
    }
    let (kind, value) =
        if seen.is_captured() { (Type::FIXNUM, Value::block_proxy()) } else { (Type::FALSE, Value::NIL) };
    let test = b.is_test(handler, kind);
    b.expect(test, Reason::Identity)?;
    Ok(b.constant(value))
}

pub fn set_block_param(b: &mut Builder, index: u32, level: u32) {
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
    let value = if kind == 0 {
        let arguments = [b.ec(), b.word(key)];
        b.call(helper::get_special, arguments)
    } else {
        let last_match = b.call(helper::rb_backref_get, []);
        match (kind & 1 != 0, kind >> 1) {
            (false, group) => {
                let group = b.word(group);
                b.call(helper::rb_reg_nth_match, [group, last_match])
            }
            (true, 0x26) => b.call(helper::rb_reg_last_match, [last_match]), // $&
            (true, 0x60) => b.call(helper::rb_reg_match_pre, [last_match]),  // $`
            (true, 0x27) => b.call(helper::rb_reg_match_post, [last_match]), // $'
            (true, _) => b.call(helper::rb_reg_match_last, [last_match]),    // $+
        }
    };
    b.push(value);
}

pub fn set_special(b: &mut Builder, key: u32) {
    let arguments = [b.ec(), b.word(key), b.peek(0)];
    b.call(helper::set_special, arguments);
    b.discard(1);
}
