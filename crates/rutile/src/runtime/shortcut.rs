//! The operators that the interpreter performs without a frame, and that can raise or call Ruby, so that a backtrace
//! would show the difference. Lowering and the dynamic path both go by this table.

use super::helper::{self, Helper};
use crate::ir::{Callee, Type};
use crate::vm::{BasicOp, Core, Value};

enum Function {
    Binary(Helper<2>),
    Ternary(Helper<3>),
}

pub struct Shortcut {
    operator: BasicOp,
    receiver: Core,
    /// The first argument's type, and its exact class if that matters.
    argument: (Type, Option<Core>),
    function: Function,
}

const fn binary(operator: BasicOp, receiver: Core, argument: (Type, Option<Core>), helper: Helper<2>) -> Shortcut {
    Shortcut { operator, receiver, argument, function: Function::Binary(helper) }
}

const fn ternary(operator: BasicOp, receiver: Core, argument: (Type, Option<Core>), helper: Helper<3>) -> Shortcut {
    Shortcut { operator, receiver, argument, function: Function::Ternary(helper) }
}

const ANY: (Type, Option<Core>) = (Type::ANY, None);

/// The first that applies is taken.
static SHORTCUTS: &[Shortcut] = &[
    binary(BasicOp::Index, Core::Hash, ANY, helper::rb_hash_aref),
    binary(BasicOp::Index, Core::Array, ANY, helper::rb_ary_aref1),
    ternary(BasicOp::SetIndex, Core::Hash, ANY, helper::rb_hash_aset),
    ternary(BasicOp::SetIndex, Core::Array, (Type::FIXNUM, None), helper::store_item),
    binary(BasicOp::Append, Core::String, (Type::STRING, None), helper::rb_str_buf_append),
    binary(BasicOp::Append, Core::String, ANY, helper::rb_str_concat),
    binary(BasicOp::Append, Core::Array, ANY, helper::rb_ary_push),
    binary(BasicOp::Plus, Core::Array, (Type::ARRAY, Some(Core::Array)), helper::rb_ary_plus),
    binary(BasicOp::Match, Core::String, (Type::OTHER_HEAP, Some(Core::Regexp)), helper::match_string),
    binary(BasicOp::Match, Core::Regexp, ANY, helper::rb_reg_match),
];

pub fn all_for(operator: BasicOp, receiver: Core) -> impl Iterator<Item = &'static Shortcut> {
    SHORTCUTS.iter().filter(move |shortcut| shortcut.operator == operator && shortcut.receiver == receiver)
}

/// The one that the interpreter would take now.
pub fn find(operator: BasicOp, receiver: Value, argument: Value) -> Option<&'static Shortcut> {
    let mut candidates = SHORTCUTS.iter().filter(|shortcut| shortcut.operator == operator);
    candidates
        .find(|shortcut| {
            receiver.class() == Some(shortcut.receiver.class()) && Type::of(argument).is(shortcut.argument())
        })
        .filter(|shortcut| operator.is_intact(shortcut.receiver))
}

impl Shortcut {
    pub fn argument(&self) -> Type {
        self.argument.0.with_class(self.argument.1.map(Core::class))
    }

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
