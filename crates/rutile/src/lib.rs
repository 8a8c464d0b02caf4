//! Rutile, a JIT compiler for stock CRuby 4.0. `docs/architecture.md` is the map.

mod api;
mod attach;
pub mod backend;
mod code;
mod fault;
pub mod ir;
mod lower;
mod options;
mod runtime;
mod stats;
mod tier1;
pub mod vm;

/// Writes to standard error. If that fails, the program goes on.
fn report(text: std::fmt::Arguments<'_>) {
    let _ = std::io::Write::write_all(&mut std::io::stderr(), text.to_string().as_bytes());
}
