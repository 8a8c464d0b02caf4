//! A *shortcut* is an operator that the interpreter performs without a frame, and that can raise, call Ruby or make an
//! object, so that a backtrace or a hook would show a frame that we pushed. Shortcuts are rows of the table of
//! intrinsics. Lowering picks one where it knows the operands' classes, and `start_operator` where it does not.

use super::dispatch;
use super::helper::{AnyHelper, Helper};
use ir::Type;
use vm::sys::{self, symbol};
use vm::{BasicOp, CallData, ControlFrame, Core, Ec, Method, MethodBody, Resolved, Value};

/// What the first argument must be. An operator that has none takes its receiver for one.
#[derive(Clone, Copy)]
pub enum OperandKind {
    Any,
    Of(Type),
    /// An instance of exactly this class.
    Exactly(Type, Core),
    /// Both the argument and the receiver are fixnums.
    Fixnums,
    /// Both are flonums, or both are other Floats.
    LikeFloat,
    /// A plain String in the receiver's encoding.
    LikeString,
}

#[derive(Clone, Copy)]
pub struct Shortcut {
    operator: BasicOp,
    pub operand: OperandKind,
    pub helper: AnyHelper,
}

impl Shortcut {
    /// The helper takes the receiver and the arguments.
    pub const fn new<const N: usize>(operator: BasicOp, operand: OperandKind, helper: Helper<N>) -> Self {
        Self { operator, operand, helper: helper.of_any_arity() }
    }
}

/// The shortcuts of one operator, each with its receiver's class. The first that applies is taken.
#[derive(Default)]
pub struct Shortcuts(Vec<(Core, Shortcut)>);

impl Shortcuts {
    pub const NONE: Self = Self(Vec::new());

    pub fn add(&mut self, receiver: Core, shortcut: Shortcut) {
        self.0.push((receiver, shortcut));
    }

    pub fn of(&self, receiver: Core) -> impl Iterator<Item = &Shortcut> {
        self.0.iter().filter(move |(class, _)| *class == receiver).map(|(_, shortcut)| shortcut)
    }

    /// The shortcut that the interpreter would take now.
    fn find(&self, receiver: Value, argument: Value) -> Option<&Shortcut> {
        let applies = |(class, shortcut): &&(Core, Shortcut)| {
            receiver.class() == Some(class.class()) && shortcut.operand.admits(receiver, argument)
        };
        let (class, shortcut) = self.0.iter().find(applies)?;
        shortcut.operator.is_intact(*class).then_some(shortcut)
    }
}

impl OperandKind {
    /// The type that the argument must have at least.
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

/// The general case of an operator's instruction.
///
/// # Safety
/// As for `dispatch::start_send`.
pub unsafe extern "C" fn start_operator(ec: Ec, frame: ControlFrame, site: CallData, shortcuts: &Shortcuts) -> Value {
    let argc = site.info().argc();
    // SAFETY: the caller's promise. A shortcut that applies takes the instruction's operands, of which there are up to
    // three.
    unsafe {
        let (receiver, argument) = (frame.peek(argc), frame.peek(argc.saturating_sub(1)));
        match shortcuts.find(receiver, argument) {
            Some(shortcut) => shortcut.helper.invoke(&[receiver, argument, frame.peek(0)]),
            None => dispatch::start_plain(ec, frame, site),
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
        matches!(method.body(), MethodBody::C(function) if function.address == self.function())
    }

    fn function(self) -> usize {
        let basic = match self {
            Self::Equal => &symbol::rb_obj_equal,
            Self::NotEqual => &symbol::rb_obj_not_equal,
            Self::Not => &symbol::rb_obj_not,
            Self::IsNil => &symbol::rb_false,
        };
        basic.bound_address()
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
        let info = site.info();
        let is_basic = |(class, name)| match Resolved::recall(class, name) {
            Some(method) => method.function() == Some(question.function()),
            None => question.is_answered_without(Method::find(class, name)),
        };
        let lookup = receiver.class().zip(info.packed_name().or_else(|| info.name()));
        let answer = lookup.filter(|&it| is_basic(it)).and_then(|_| match question {
            Question::Equal => Some(receiver == argument),
            Question::NotEqual => {
                Some(sys::rb_equal_opt(receiver, argument)).filter(|&it| it != Value::UNDEF).map(|it| !it.is_truthy())
            }
            Question::Not => Some(!receiver.is_truthy()),
            Question::IsNil => Some(false),
        });
        answer.inspect(|_| site.empty_cache()).map_or_else(|| dispatch::start_plain(ec, frame, site), Value::boolean)
    }
}
