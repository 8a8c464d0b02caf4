//! Rutile, a JIT compiler for stock CRuby 4.0. `docs/architecture.md` is the map.

mod allocator;
mod api;
mod attach;
pub mod backend;
mod code;
mod fault;
mod findings;
pub mod ir;
mod lower;
mod observe;
pub mod optimize;
mod options;
mod pattern;
pub mod profile;
mod reach;
mod runtime;
pub mod stats;
mod summary;
mod tier1;
mod tier2;
pub mod vm;
mod yjit;

/// Writes to standard error. If that fails, the program goes on.
fn report(text: std::fmt::Arguments<'_>) {
    let _ = std::io::Write::write_all(&mut std::io::stderr(), text.to_string().as_bytes());
}

/// Most tables of an ISEQ stay small, so they grow in small steps.
fn insert<T>(table: &mut Vec<T>, index: usize, item: T) {
    if table.len() == table.capacity() {
        table.reserve_exact((table.len() / 4).max(3));
    }
    table.insert(index, item);
}

fn bytes_of<T>(table: &Vec<T>) -> usize {
    table.capacity() * size_of::<T>()
}
