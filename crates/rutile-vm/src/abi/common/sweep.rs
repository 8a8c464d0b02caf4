//! What sweeping a page takes. If one of these is wrong, the collector does all of its own sweeping.

/// The words of a page's record that hold its pool, its first slot and its list of free ones.
pub const SWEEP_POOL: usize = 0x10;
pub const SWEEP_FIRST_SLOT: usize = 0x28;
pub const SWEEP_FREE_LIST: usize = 0x30;
/// Like the marks, a bit for each object that has no write barrier.
pub const SWEEP_UNPROTECTED: usize = 0x48;
/// Two bits for each object's age.
pub const SWEEP_AGES: usize = 0x528;
/// A sweep's context starts with its page. This is its count of the objects that were freed.
pub const SWEEP_FREED_COUNT: usize = 12;
pub const SWEEP_COMPACTING: u32 = 1 << 6;
pub const SWEEP_EVENT: u32 = 0x20_0000;

// What keeps an object from being freed by forgetting it.
pub const SWEEP_HAS_FINALIZER: u32 = 1 << 7;
pub const SWEEP_INTERNED: u32 = 1 << 29;
/// A String's bytes are another's, or are static.
pub const SWEEP_BORROWED_BYTES: u32 = 1 << 12 | 1 << 30;

/// The kinds of internal object, from that of a scope up to this one, own nothing.
pub const SWEEP_LAST_BARE_INTERNAL: u32 = 5;
/// An environment is the kind of internal object that is zero. This word of it leads to its variables.
pub const SWEEP_ENVIRONMENT_BUFFER: usize = 24;

/// The type of a MatchData, and its word that leads to its offsets in characters, once those have been asked for.
pub const SWEEP_MATCH: u32 = 0x0d;
pub const SWEEP_MATCH_OFFSETS: usize = 56;
