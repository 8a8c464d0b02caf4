//! Rutile, a JIT compiler for stock CRuby 4.0: the library that Ruby loads. `docs/architecture.md` is the map.

mod attach;
mod engine;
mod entry;
mod expand;
mod host;
mod intrinsics;
mod lower;
mod observe;
mod regexp;
mod runtime;
mod tier1;
mod tier2;
