//! The signatures of the helpers that take the place of a C method's function, under that method's frame.

use vm::{Value, Variadic};

// The function of a C method, which takes the receiver and then the arguments.
pub type Nullary = extern "C" fn(Value) -> Value;
pub type Unary = extern "C" fn(Value, Value) -> Value;

/// A helper takes what the method's own function takes, and then that function, for the cases that it does not handle.
/// It may raise and run Ruby. Its caller promises that the method's frame is current.
#[derive(Clone, Copy)]
pub enum Framed {
    Nullary(unsafe extern "C" fn(Value, Nullary) -> Value),
    Unary(unsafe extern "C" fn(Value, Value, Unary) -> Value),
    /// The method has an arity of -1, and takes a count, the arguments' address and the receiver.
    Variadic(unsafe extern "C" fn(i32, *const Value, Value, Variadic) -> Value),
}

impl Framed {
    /// The helper's address, if it suits a C method of this arity.
    pub fn address_for(self, arity: i32) -> Option<usize> {
        match (self, arity) {
            (Self::Nullary(helper), 0) => Some(helper as usize),
            (Self::Unary(helper), 1) => Some(helper as usize),
            (Self::Variadic(helper), -1) => Some(helper as usize),
            _ => None,
        }
    }
}
