//! Methods, the table of what lookups find, and the sites that call them.

mod absence;
mod definition;
mod method;
mod rows;
mod site;
mod table;
mod target;

pub use absence::METHOD_HOOKS;
pub use definition::METHOD_ENTRY_AT;
pub use method::{CFunction, MethodBody, Variadic, Visibility};
pub(crate) use site::Passing;
pub use site::TARGET_CALLS;
pub use table::{Resolved, close_targets, forget_all_targets, forget_code_of_targets, forget_method, forget_targets};
pub use target::Target;
pub(crate) use target::{Action, LastStart, Trait};
