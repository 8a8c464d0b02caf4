//! The built-in collector. If one of these is wrong, but for the sizes, code does without them all.

pub const SLOT_SIZE: usize = 40;
pub const SIZE_CLASSES: u8 = 5;
/// The slots that a pool may have without collecting, by default. The collector's parameters start with one for each.
pub const POOL_FLOOR: usize = 10_000;
pub const OLD_GENERATION: u32 = 1 << 5;
pub const EVENT_NEW_OBJECT: u32 = 0x10_0000;
pub const OBJECT_SPACE_SLOT_SIZE: usize = 0x28;
pub const COLLECTOR_STRESSED: u32 = 1 << 8;
pub const COLLECTOR_HOOKED: u32 = 1 << 9;
pub const COLLECTOR_MINOR: u32 = 1 << 10;
pub const COLLECTOR_MARKING: u32 = 1 << 11;
/// Objects lie in aligned pages. A page's first word leads to its record, which has a mark bit for each smallest slot.
pub const HEAP_PAGE_SIZE: usize = 1 << 16;
pub const HEAP_PAGE_SLOT_SIZE: usize = 0;
pub const HEAP_PAGE_SLOT_COUNT: usize = 2;
pub const HEAP_PAGE_MARKS: usize = 0x118;
pub const ALLOCATION_CACHE_LISTS: usize = 8;
pub const FREE_SLOT_NEXT: i32 = 8;
