//! The operators that the interpreter performs without a frame, and that can raise, call Ruby or make an object, so
//! that a backtrace or a hook would show the difference. Lowering and the dynamic path both go by this table.

use super::dispatch;
use super::helper::{self, Helper};
use ir::{Callee, Type};
use vm::sys::{self, symbol};
use vm::{BasicOp, CallData, ControlFrame, Core, Ec, Method, MethodBody, Value};

enum Function {
    Unary(Helper<1>),
    Binary(Helper<2>),
    Ternary(Helper<3>),
}

/// What the first argument must be. An operator that has none takes its receiver for one.
#[derive(Clone, Copy)]
pub enum Argument {
    Any,
    Of(Type),
    /// An instance of exactly this class.
    Exactly(Type, Core),
    /// Both it and the receiver are fixnums.
    Fixnums,
    /// Both are flonums, or both are other Floats.
    LikeFloat,
    /// A plain String in the receiver's encoding.
    LikeString,
}

pub struct Shortcut {
    operator: BasicOp,
    receiver: Core,
    pub argument: Argument,
    function: Function,
}

const fn unary(operator: BasicOp, receiver: Core, argument: Argument, helper: Helper<1>) -> Shortcut {
    Shortcut { operator, receiver, argument, function: Function::Unary(helper) }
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
    binary(BasicOp::Match, Core::Regexp, Argument::Any, helper::match_regexp),
    binary(BasicOp::Plus, Core::String, Argument::LikeString, helper::rb_str_opt_plus),
    unary(BasicOp::Successor, Core::String, Argument::Any, helper::rb_str_succ),
    binary(BasicOp::Plus, Core::Integer, Argument::Fixnums, helper::rb_int_plus),
    binary(BasicOp::Minus, Core::Integer, Argument::Fixnums, helper::rb_int_minus),
    binary(BasicOp::Times, Core::Integer, Argument::Fixnums, helper::rb_int_mul),
    unary(BasicOp::Successor, Core::Integer, Argument::Fixnums, helper::rb_int_succ),
    binary(BasicOp::Plus, Core::Float, Argument::LikeFloat, helper::rb_float_plus),
    binary(BasicOp::Minus, Core::Float, Argument::LikeFloat, helper::rb_float_minus),
    binary(BasicOp::Times, Core::Float, Argument::LikeFloat, helper::rb_float_mul),
    binary(BasicOp::Divide, Core::Float, Argument::LikeFloat, helper::rb_flo_div_flo),
    binary(BasicOp::Modulo, Core::Float, Argument::LikeFloat, helper::float_modulo),
];

pub fn all_for(operator: BasicOp, receiver: Core) -> impl Iterator<Item = &'static Shortcut> {
    SHORTCUTS.iter().filter(move |shortcut| shortcut.operator == operator && shortcut.receiver == receiver)
}

/// The one that the interpreter would take now.
pub fn find(operator: BasicOp, receiver: Value, argument: Value) -> Option<&'static Shortcut> {
    let applies = |shortcut: &&Shortcut| {
        shortcut.operator == operator
            && receiver.class() == Some(shortcut.receiver.class())
            && shortcut.argument.admits(receiver, argument)
    };
    SHORTCUTS.iter().find(applies).filter(|shortcut| operator.is_intact(shortcut.receiver))
}

impl Argument {
    /// What it must be at least.
    pub fn ty(self) -> Type {
        match self {
            Self::Any => Type::ANY,
            Self::Of(ty) => ty,
            Self::Exactly(ty, class) => ty.exactly(class),
            Self::Fixnums => Type::FIXNUM,
            Self::LikeFloat => Type::FLOAT,
            Self::LikeString => Type::STRING.exactly(Core::String),
        }
    }

    fn admits(self, receiver: Value, argument: Value) -> bool {
        Type::of(argument).is(self.ty())
            && match self {
                Self::Fixnums | Self::LikeFloat => Type::kind_of(receiver) == Type::kind_of(argument),
                Self::LikeString => receiver.has_encoding_of(argument),
                Self::Any | Self::Of(_) | Self::Exactly(..) => true,
            }
    }
}

impl Shortcut {
    pub fn callee(&self) -> Callee {
        match self.function {
            Function::Unary(helper) => helper.callee(),
            Function::Binary(helper) => helper.callee(),
            Function::Ternary(helper) => helper.callee(),
        }
    }

    pub fn result(&self) -> Type {
        match self.function {
            Function::Unary(helper) => helper.result(),
            Function::Binary(helper) => helper.result(),
            Function::Ternary(helper) => helper.result(),
        }
    }
}

/// The instructions that answer by themselves if the method is a certain C function, whatever its name or visibility.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Question {
    Equal,
    NotEqual,
    Not,
    IsNil,
}

impl Question {
    pub fn is_answered_without(self, method: Method) -> bool {
        let basic = match self {
            Self::Equal => &symbol::rb_obj_equal,
            Self::NotEqual => &symbol::rb_obj_not_equal,
            Self::Not => &symbol::rb_obj_not,
            Self::IsNil => &symbol::rb_false,
        };
        matches!(method.body(), MethodBody::C(function) if function.address == basic.address())
    }
}

/// The general case of such an instruction.
///
/// # Safety
/// As for `dispatch::start_send`.
pub unsafe extern "C" fn start_test(ec: Ec, frame: ControlFrame, site: CallData, question: Question) -> Value {
    // SAFETY: the caller's promise. `rb_equal_opt` takes any values, and gives `undef` rather than call a method.
    unsafe {
        let (receiver, argument) = (frame.peek(site.info().argc()), frame.peek(0));
        let method = receiver.class().zip(site.info().name()).map(|(class, name)| Method::recall(class, name));
        let answer = method.filter(|&method| question.is_answered_without(method)).and_then(|_| match question {
            Question::Equal => Some(receiver == argument),
            Question::NotEqual => {
                Some(sys::rb_equal_opt(receiver, argument)).filter(|&it| it != Value::UNDEF).map(|it| !it.is_truthy())
            }
            Question::Not => Some(!receiver.is_truthy()),
            Question::IsNil => Some(false),
        });
        // The table has no row for `==`, so that makes an ordinary call of any of them.
        answer.map_or_else(|| dispatch::start_operator(ec, frame, site, BasicOp::Equal), Value::boolean)
    }
}
