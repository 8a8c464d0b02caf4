//! Address space that is set aside for when the system has no more memory or mappings to give.
//!
//! Rust cannot recover from a failed allocation, so none may fail. The compiler starts a piece of work only if the reserve
//! could hold all of it, and starts no more once the reserve has been drawn on. Untouched, it costs no memory.

use std::alloc::Layout;
use std::cell::UnsafeCell;
use std::ops::Range;
use std::ptr::{NonNull, null_mut, slice_from_raw_parts_mut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arrayvec::ArrayVec;
use rlsf::Tlsf;

/// Enough for a block, for a region of the usual size, and for the tables that grow as code runs.
const FIRST_SIZE: usize = 16 << 20;

struct Reserve {
    heap: Tlsf<'static, u32, u16, 28, 16>,
    /// Each is at least twice as large as the one before.
    pools: ArrayVec<Range<usize>, 12>,
    /// How many of them the heap has been given. That writes to them.
    opened: usize,
    taken: usize,
}

struct Locked(UnsafeCell<libc::pthread_mutex_t>, UnsafeCell<Reserve>);

// SAFETY: the reserve is reached only under the mutex.
unsafe impl Sync for Locked {}

static RESERVE: Locked = Locked(
    UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER),
    UnsafeCell::new(Reserve { heap: Tlsf::new(), pools: ArrayVec::new_const(), opened: 0, taken: 0 }),
);
static EXISTS: AtomicBool = AtomicBool::new(false);
static WAS_EVER_USED: AtomicBool = AtomicBool::new(false);

extern "C" fn lock() {
    // SAFETY: the mutex is initialised, and nothing that holds it allocates.
    unsafe { libc::pthread_mutex_lock(RESERVE.0.get()) };
}

extern "C" fn unlock() {
    // SAFETY: this thread has locked it, or the one that forked this process.
    unsafe { libc::pthread_mutex_unlock(RESERVE.0.get()) };
}

fn with<R>(work: impl FnOnce(&mut Reserve) -> R) -> R {
    lock();
    // SAFETY: this thread has the mutex.
    let result = work(unsafe { &mut *RESERVE.1.get() });
    unlock();
    result
}

pub fn exists() -> bool {
    EXISTS.load(Relaxed)
}

/// Makes sure that the reserve could hold this many more bytes. False if it cannot.
pub fn set_aside(bytes: usize) -> bool {
    if !EXISTS.swap(true, Relaxed) {
        // SAFETY: a fork waits for the mutex, so that the child does not inherit it from the compiler's thread.
        unsafe { libc::pthread_atfork(Some(lock), Some(unlock), Some(unlock)) };
    }
    with(|Reserve { pools, taken, .. }| {
        let (needed, largest) = (*taken + bytes.max(1), pools.last().map_or(0, Range::len));
        let size = needed.next_power_of_two().max(FIRST_SIZE);
        let grow = || NonNull::new(super::map(size)).map(|start| start.addr().get());
        needed <= largest || (!pools.is_full() && grow().inspect(|&start| pools.push(start..start + size)).is_some())
    })
}

#[cold]
pub fn take(layout: Layout) -> *mut u8 {
    WAS_EVER_USED.store(true, Relaxed);
    with(|Reserve { heap, pools, opened, taken }| {
        for pool in &pools[std::mem::replace(opened, pools.len())..] {
            let pool = NonNull::new(slice_from_raw_parts_mut(pool.start as *mut u8, pool.len()));
            // SAFETY: a pool is mapped for good, and is given once.
            pool.map(|pool| unsafe { heap.insert_free_block_ptr(pool) });
        }
        heap.allocate(layout).inspect(|_| *taken += layout.size()).map_or(null_mut(), NonNull::as_ptr)
    })
}

#[inline]
pub fn owns(block: *mut u8) -> bool {
    WAS_EVER_USED.load(Relaxed) && with(|reserve| reserve.pools.iter().any(|pool| pool.contains(&block.addr())))
}

/// # Safety
/// The block must be from `take`, with this layout.
#[cold]
pub unsafe fn give_back(block: *mut u8, layout: Layout) {
    with(|Reserve { heap, taken, .. }| {
        *taken -= layout.size();
        // SAFETY: the caller's promise.
        unsafe { heap.deallocate(NonNull::new_unchecked(block), layout.align()) }
    });
}
