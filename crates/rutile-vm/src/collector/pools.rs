//! Keeps the built-in collector out of its slow mode.
//!
//! Each pool of slots has a floor, of 10,000 by default, which spares a small program from collecting early. A pool
//! that is under its floor takes a new page rather than collect, and wants a fifth of the floor free after each sweep,
//! or it forces a major collection. A large program that makes few large objects keeps those pools under their floors
//! for good. So its heap gains pages at every turn, which the other pools then take over.
//!
//! The floors of those pools are lowered while the program does as well without them.

use std::sync::Mutex;

use crate::abi::*;
use crate::handles::{Id, Value};
use crate::state::allocated_objects;
use crate::sys;

/// The name of the collector's parameters, which a build need not have.
pub const SYMBOL: &str = "gc_params";

/// The pools of 320- and 640-byte slots.
const LARGE_POOLS: [usize; 2] = [3, 4];
/// About a page of them.
const LOW_FLOOR: usize = 100;
/// The pages that all the floors add up to. A smaller heap is what the floors are for.
const SMALL_HEAP: usize = 190;
/// The collector means to have one in this many slots free after a collection.
const FREE_SHARE: usize = 5;
/// How many timely collections in a row it takes to lower the floors.
const PATIENCE: u32 = 8;

/// What decides the floors.
#[derive(Default)]
struct History {
    /// How many objects had been made at the last collection.
    made: usize,
    timely: u32,
}

/// The heap as a collection starts.
#[derive(Clone, Copy)]
struct Collection {
    made: usize,
    slots: usize,
    pages: usize,
    is_for_a_slot: bool,
}

impl History {
    /// A pool that needs its floor shows it by running out of slots early, and has it back at once.
    fn floor_after(&mut self, collection: Collection) -> usize {
        let made = collection.made.saturating_sub(std::mem::replace(&mut self.made, collection.made));
        let is_early = collection.is_for_a_slot && made < collection.slots / FREE_SHARE;
        self.timely = if is_early || collection.pages < SMALL_HEAP { 0 } else { self.timely.saturating_add(1) };
        if self.timely < PATIENCE { POOL_FLOOR } else { LOW_FLOOR }
    }
}

/// The keys of `GC.stat` and `GC.latest_gc_info`, which cannot be interned during a collection.
struct Keys {
    slots: Value,
    pages: Value,
    cause: Value,
    new_object: Value,
}

pub struct Pools {
    floors: usize,
    keys: Keys,
    /// The number of the last collection, whose roots may be marked more than once.
    last: usize,
    history: History,
}

static WATCHED: Mutex<Option<Pools>> = Mutex::new(None);

impl Pools {
    /// `None` if the user has tuned or replaced the collector, or unless the parameters read as Ruby's defaults.
    ///
    /// # Safety
    /// That many bytes must be readable and writable there, for good.
    pub unsafe fn find(parameters: usize, size: usize) -> Option<Self> {
        let is_tuned = std::env::vars_os().any(|(name, _)| name.as_encoded_bytes().starts_with(b"RUBY_GC_"));
        // SAFETY: the caller's promise.
        let words = unsafe { std::slice::from_raw_parts(parameters as *const usize, size / size_of::<usize>()) };
        let floors = words.iter().take_while(|&&word| word == POOL_FLOOR).count();
        (floors == SIZE_CLASSES.into() && !is_tuned && !sys::rb_gc_modular_gc_loaded_p()).then_some(())?;
        let [slots, pages, cause, new_object] =
            ["heap_available_slots", "heap_allocated_pages", "gc_by", "newobj"].map(|name| Id::named(name).symbol());
        Some(Self {
            floors: parameters,
            keys: Keys { slots, pages, cause, new_object },
            last: 0,
            history: History::default(),
        })
    }

    pub fn watch(mut self) {
        // The first reading interns the collector's own names.
        self.history.made = self.read().made;
        self.last = sys::rb_gc_count();
        _ = WATCHED.try_lock().map(|mut watched| *watched = Some(self));
    }

    fn read(&self) -> Collection {
        // SAFETY: the built-in collector has these keys.
        unsafe {
            Collection {
                made: allocated_objects(),
                slots: sys::rb_gc_stat(self.keys.slots),
                pages: sys::rb_gc_stat(self.keys.pages),
                is_for_a_slot: sys::rb_gc_latest_gc_info(self.keys.cause) == self.keys.new_object,
            }
        }
    }

    /// Sets the floors. Call it whenever the collector marks its roots.
    pub fn adjust() {
        let Ok(mut watched) = WATCHED.try_lock() else { return };
        let Some(pools) = watched.as_mut().filter(|pools| pools.last != sys::rb_gc_count()) else { return };
        pools.last = sys::rb_gc_count();
        let floor = pools.history.floor_after(pools.read());
        // SAFETY: `find` has seen a floor for each pool there, and the collector has stopped whoever else reads them.
        LARGE_POOLS.into_iter().for_each(|pool| unsafe { (pools.floors as *mut usize).add(pool).write(floor) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LARGE: Collection = Collection { made: 100_000, slots: 300_000, pages: 350, is_for_a_slot: true };

    /// Here `made` counts from one collection to the next.
    fn last_floor(runs: &[(u32, Collection)]) -> Option<usize> {
        let mut history = History::default();
        let collections = runs.iter().flat_map(|&(count, collection)| (0..count).map(move |_| collection));
        collections
            .map(|it| history.floor_after(Collection { made: history.made + it.made, ..it }))
            .reduce(|_, last| last)
    }

    #[test]
    fn only_a_large_and_steady_heap_loses_its_floors() {
        assert_eq!(last_floor(&[(PATIENCE, LARGE)]), Some(LOW_FLOOR));
        assert_eq!(last_floor(&[(PATIENCE - 1, LARGE)]), Some(POOL_FLOOR));
        assert_eq!(last_floor(&[(100, Collection { pages: 50, ..LARGE })]), Some(POOL_FLOOR));
    }

    #[test]
    fn running_out_of_slots_early_brings_them_back() {
        let early = Collection { made: 1000, ..LARGE };
        assert_eq!(last_floor(&[(100, LARGE), (1, early)]), Some(POOL_FLOOR));
        assert_eq!(last_floor(&[(100, LARGE), (1, Collection { is_for_a_slot: false, ..early })]), Some(LOW_FLOOR));
    }
}
