//! Taking memory for objects and their buffers, and giving it back.

mod buffers;
mod objects;
mod sweeping;

pub use buffers::{BUFFERS, close_buffers_if_limited};
pub use objects::OBJECTS;
pub use sweeping::SWEEPING;
#[cfg(debug_assertions)]
pub use sweeping::sweep_page;
