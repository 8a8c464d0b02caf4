//! Methods, and the sites that call them.

mod method;
mod site;

pub use method::{CFunction, MethodBody, Variadic, Visibility, forget_methods};
