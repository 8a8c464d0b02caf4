//! What Rutile takes from the process that it is a guest in: memory, executable pages and standard error.

pub mod allocator;
pub mod fault;
mod loaded;
pub mod pages;
mod tables;

pub use loaded::LoadedFile;
pub use tables::{bytes_of, grow, insert};

/// Writes to standard error. If that fails, the program goes on.
pub fn report(text: std::fmt::Arguments<'_>) {
    let _ = std::io::Write::write_all(&mut std::io::stderr(), text.to_string().as_bytes());
}
