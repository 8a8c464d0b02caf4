//! The operators that the interpreter performs without a frame, and that can raise or call Ruby, so that a backtrace
//! would show the difference. Lowering and the dynamic path both go by this table.

use super::helper::{self, Helper};
use crate::ir::{Callee, Type};
use crate::vm::{BasicOp, Core, Value};

enum Function {
    Binary(Helper<2>),
    Ternary(Helper<3>),
}

/// What the first argument must be.
#[derive(Clone, Copy)]
pub enum Argument {
    Any,
    Of(Type),
    /// An instance of exactly this class.
    Exactly(Type, Core),
    /// Both are flonums, or neither is.
    LikeReceiver,
}

pub struct Shortcut {
    operator: BasicOp,
    receiver: Core,
    pub argument: Argument,
    function: Function,
}

const fn binary(operator: BasicOp, receiver: Core, argument: Argument, helper: Helper<2>) -> Shortcut {
    Shortcut { operator, receiver, argument, function: Function::Binary(helper) }
}

const fn ternary(operator: BasicOp, receiver: Core, argument: Argument, helper: Helper<3>) -> Shortcut {
    Shortcut { operator, receiver, argument, function: Function::Ternary(helper) }
}

/// The first that applies is taken.
static SHORTCUTS: &[Shortcut] = &[
    binary(BasicOp::Index, Core::Hash, Argument::Any, helper::rb_hash_aref),
    binary(BasicOp::Index, Core::Array, Argument::Any, helper::rb_ary_aref1),
    ternary(BasicOp::SetIndex, Core::Hash, Argument::Any, helper::rb_hash_aset),
    ternary(BasicOp::SetIndex, Core::Array, Argument::Of(Type::FIXNUM), helper::store_item),
    binary(BasicOp::Append, Core::String, Argument::Of(Type::STRING), helper::rb_str_buf_append),
    binary(BasicOp::Append, Core::String, Argument::Any, helper::rb_str_concat),
    binary(BasicOp::Append, Core::Array, Argument::Any, helper::rb_ary_push),
    binary(BasicOp::Plus, Core::Array, Argument::Exactly(Type::ARRAY, Core::Array), helper::rb_ary_plus),
    binary(BasicOp::Match, Core::String, Argument::Exactly(Type::OTHER_HEAP, Core::Regexp), helper::match_string),
    binary(BasicOp::Modulo, Core::Float, Argument::LikeReceiver, helper::float_modulo),
    binary(BasicOp::Match, Core::Regexp, Argument::Any, helper::match_regexp),
];

pub fn all_for(operator: BasicOp, receiver: Core) -> impl Iterator<Item = &'static Shortcut> {
    SHORTCUTS.iter().filter(move |shortcut| shortcut.operator == operator && shortcut.receiver == receiver)
}

/// The one that the interpreter would take now.
pub fn find(operator: BasicOp, receiver: Value, argument: Value) -> Option<&'static Shortcut> {
    let applies = |shortcut: &&Shortcut| {
        shortcut.operator == operator
            && receiver.class() == Some(shortcut.receiver.class())
            && Type::of(argument).is(shortcut.argument.ty().unwrap_or(Type::kind_of(receiver)))
    };
    SHORTCUTS.iter().find(applies).filter(|shortcut| operator.is_intact(shortcut.receiver))
}

impl Argument {
    /// `None` if it depends on the receiver.
    pub fn ty(self) -> Option<Type> {
        match self {
            Self::Any => Some(Type::ANY),
            Self::Of(ty) => Some(ty),
            Self::Exactly(ty, class) => Some(ty.exactly(class)),
            Self::LikeReceiver => None,
        }
    }
}

impl Shortcut {
    pub fn callee(&self) -> Callee {
        match self.function {
            Function::Binary(helper) => helper.callee(),
            Function::Ternary(helper) => helper.callee(),
        }
    }

    pub fn result(&self) -> Type {
        match self.function {
            Function::Binary(helper) => helper.result(),
            Function::Ternary(helper) => helper.result(),
        }
    }
}
