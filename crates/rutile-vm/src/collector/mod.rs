//! The collector: its state, its marks and its pools, and tables whose answers end with a collection.

mod heap;
mod marker;
mod memo;
pub mod pools;

pub use heap::{Heap, allocations_are_traced, event_flags_address};
pub use marker::Marker;
pub use memo::{Memo, close_memos, forget_memos, limit_memos};
