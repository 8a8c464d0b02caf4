//! Finding environments, and the block that a method was given.

use super::Builder;
use super::frames::LoadKey;
use crate::lower::call::Block;
use crate::lower::profile::{Answer, HandlerKind};
use crate::lower::{Try, require};
use crate::runtime::helper;
use ir::{Address, Area, Base, Comparison, IntOp, Reason, Scope, Slot, Special, Test, Type, Val, Variable};
use vm::abi::*;
use vm::{BlockHandler, Core, IseqKind, Method};

/// How to reach an environment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EnvAccess {
    Known(Scope),
    /// The environment is this many levels out from the parent of the block at this depth. It may be any that has escaped.
    Foreign(u8, u32),
}

fn untagged(env: Val) -> Address {
    env.at(-(POINTER_TAG as i32)).within(Area::Local)
}

impl Builder<'_> {
    /// How to reach the environment `level` blocks out.
    pub fn reach(&self, level: u32) -> EnvAccess {
        let mut depth = self.frame.level();
        for left in (0..level).rev() {
            match if depth == 0 { None } else { Some(self.activation_at(depth).special) } {
                Some(Special::Parent(parent)) => depth = parent,
                None => return EnvAccess::Known(Scope::Outer((left + 1).try_into().expect("blocks nest less deeply"))),
                Some(Special::Given) => return EnvAccess::Known(Scope::Given(left as u8)),
                Some(_) => return EnvAccess::Foreign(depth, left),
            }
        }
        EnvAccess::Known(Scope::Frame(depth))
    }

    /// Whether other code can reach the scope's locals, so that its environment may have escaped.
    pub fn is_shared(&self, scope: Scope) -> bool {
        match scope {
            Scope::Frame(0) => !self.iseq_at(0).is_some_and(|root| self.oracle.has_private_locals(root)),
            Scope::Frame(_) => false,
            Scope::Outer(_) | Scope::Given(_) => true,
        }
    }

    fn outwards(&mut self, env: Address, levels: u32) -> Address {
        (0..levels).fold(env, |env, _| untagged(self.load(env.plus(ENV_SPECIAL.offset).within(Area::Link), Type::WORD)))
    }

    pub fn scope_address(&mut self, scope: Scope) -> Address {
        match scope {
            Scope::Frame(depth) if !self.is_shared(scope) => {
                Base::Stack.at((self.frame.list[usize::from(depth)].base as i32 - 1) * WORD)
            }
            Scope::Frame(_) => {
                let env = self.mode.recall(LoadKey::Env(0));
                let env =
                    env.unwrap_or_else(|| self.load(Base::Frame.at(CFP_EP.offset).within(Area::Link), Type::WORD));
                self.mode.remember(LoadKey::Env(0), env);
                env.at(0).within(Area::Local)
            }
            Scope::Outer(level) => {
                let env = self.mode.recall(LoadKey::Env(level.into())).unwrap_or_else(|| {
                    let inner = self.scope_address(if level == 1 { Scope::Frame(0) } else { Scope::Outer(level - 1) });
                    self.load(inner.plus(ENV_SPECIAL.offset).within(Area::Link), Type::WORD)
                });
                self.mode.remember(LoadKey::Env(level.into()), env);
                untagged(env)
            }
            Scope::Given(level) => {
                let (_, parent) = self.parts_of_given_block();
                self.outwards(parent.at(0).within(Area::Local), level.into())
            }
        }
    }

    /// The address of the block that the root was given, which a region has checked to be a literal.
    pub fn captured_by_root(&mut self, handler: Val) -> Val {
        self.int_with(IntOp::And, handler, !POINTER_TAG_MASK as i64, Type::WORD)
    }

    pub fn handler_of_root(&mut self) -> Val {
        let env = self.scope_address(Scope::Frame(0));
        self.load(env.plus(ENV_SPECIAL.offset).within(Area::Link), Type::ANY)
    }

    /// The `self` and the parent environment of the block that the root was given.
    pub fn parts_of_given_block(&mut self) -> (Val, Val) {
        let handler = self.handler_of_root();
        let captured = self.captured_by_root(handler);
        let mut field = |offset, ty| self.load(captured.at(offset).within(Area::Link), ty);
        (field(CAPTURED_SELF.offset, Type::ANY), field(CAPTURED_EP.offset, Type::WORD))
    }

    /// The address of the environment `level` blocks out, unless its frame is virtual.
    pub fn real_env(&mut self, level: u32) -> Option<Address> {
        match self.reach(level) {
            EnvAccess::Known(Scope::Frame(depth)) if usize::from(depth) >= self.frame.pushed => None,
            EnvAccess::Known(scope) => Some(self.scope_address(scope)),
            EnvAccess::Foreign(depth, levels) => {
                let parent = self.read_variable(Variable::Special(depth));
                Some(self.outwards(untagged(parent), levels))
            }
        }
    }

    pub fn env(&mut self, level: u32) -> Address {
        self.real_env(level).unwrap_or_else(|| {
            self.show_frames();
            self.env(level)
        })
    }

    pub fn env_field(&mut self, level: u32, offset: i32) -> Address {
        self.env(level).plus(offset)
    }

    /// An environment's address to pass to a helper. Every frame is pushed first, since the helper may follow it outwards.
    pub fn env_pointer(&mut self, level: u32) -> Val {
        self.show_frames();
        let env = self.env(level);
        self.address_of(env)
    }

    /// What tracks a local, which bytecode names by its distance from the end of its environment.
    pub fn local_variable(&self, index: u32, level: u32) -> Option<Variable> {
        let from_last = index as usize - ENV_WORDS as usize;
        let EnvAccess::Known(scope) = self.reach(level) else { return None };
        (from_last < Slot::TRACKED && (level == 0 || self.capabilities.tracks_outer_locals))
            .then_some(Variable::Local(scope, from_last as u8))
    }

    pub fn local_address(&mut self, index: u32, level: u32) -> Address {
        // A foreign environment may be one whose locals the region holds, by another name.
        if let EnvAccess::Foreign(..) = self.reach(level) {
            self.store_shared_locals();
            self.forget_shared_locals();
        }
        self.env_field(level, -(index as i32) * WORD)
    }

    /// Bets that no refinements are active here. An inlined method's lexical scope is known, and its inlined blocks have no other.
    pub fn bet_on_no_refinements(&mut self) -> Try {
        let mut level = 0;
        while let EnvAccess::Known(Scope::Frame(depth @ 1..)) = self.reach(level) {
            if self.iseq_at(depth).is_some_and(|iseq| iseq.kind() == IseqKind::Method) {
                let scope = self.activation_at(depth).method.open().as_method().and_then(Method::scope);
                return require(scope.is_some_and(|scope| !scope.has_refinements()));
            }
            level += 1;
        }
        let env = self.env(level);
        let env = self.address_of(env);
        let has_any = self.call(helper::has_refinements, [env]);
        let has_none = !self.truthy(has_any);
        self.bet(has_none, Reason::Identity)
    }

    /// The block given to the enclosing method, and how many levels out that is.
    pub fn given_block(&mut self) -> Try<(Block, u32)> {
        let (home, level) = self.iseq.home();
        require(home.kind() == IseqKind::Method).map(|()| (self.block_at(level), level))
    }

    /// A handler passes for a Ruby value: none is `false`, and a captured block is a fixnum.
    pub fn block_at(&mut self, level: u32) -> Block {
        if let EnvAccess::Known(Scope::Frame(depth @ 1..)) = self.reach(level) {
            return match self.activation_at(depth).special {
                Special::NoBlock => Block::None,
                Special::Symbol(symbol) => Block::Handler(self.constant(symbol.open())),
                Special::Literal(owner, iseq) => Block::Literal(owner, iseq.open()),
                _ => Block::Handler(self.read_variable(Variable::Special(depth))),
            };
        }
        let address = self.env_field(level, ENV_SPECIAL.offset).within(Area::Link);
        let handler = self.load(address, Type::ANY);
        let seen = self.oracle.samples().and_then(|samples| samples.env().outer(level).block_handler().as_object());
        self.set_sample(handler, seen);
        Block::Handler(handler)
    }

    pub fn handler_seen(&self, level: u32) -> HandlerKind {
        let handler = self.samples().env().outer(level).block_handler();
        match handler.as_object() {
            Some(object) if object.as_proc().is_some() => HandlerKind::Proc,
            Some(_) => HandlerKind::Symbol,
            None if handler == BlockHandler::NONE => HandlerKind::None,
            None if handler.as_literal().is_some() => HandlerKind::Literal,
            None => HandlerKind::Function,
        }
    }

    pub fn ask_handler(&mut self, level: u32) -> Try<HandlerKind> {
        self.ask(None, |b| Ok(Answer::Handler(b.handler_seen(level))), Answer::as_handler)
    }

    pub fn insist_on_proc(&mut self, value: Val) -> Try {
        require(self.class_of(value)?.inherits(Core::Proc.class()))
    }

    pub fn block_given(&mut self) -> Try<Test> {
        let handler = match self.given_block()?.0 {
            Block::Handler(handler) => handler,
            block => self.word(block != Block::None),
        };
        Ok(!self.compare_with(handler, Comparison::Equal, 0))
    }
}
