//! The collector: its state, its marks and its pools, and tables whose answers end with a collection.

pub mod buffers;
mod heap;
mod marker;
mod memo;
pub mod pools;
mod sweep;

pub use heap::{Heap, allocations_are_traced, event_flags_address};
pub use marker::Marker;
pub(crate) use memo::memo_byte_limit;
pub use memo::{Memo, close_memos, forget_memos, limit_memos};
pub use sweep::Sweep;
