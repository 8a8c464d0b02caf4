//! The built-in collector, which another may have replaced.

use super::*;
use crate::collector::Heap;
use crate::handles::Ec;

/// # Safety
/// The word must be the collector's or an object's, and no one else may see it meanwhile.
unsafe fn while_set<T>(address: usize, bits: usize, look: impl FnOnce() -> T) -> T {
    let word = address as *mut u32;
    // SAFETY: the caller's promise.
    unsafe {
        let before = word.read_volatile();
        word.write_volatile(before | bits as u32);
        let seen = look();
        word.write_volatile(before);
        seen
    }
}

pub fn check() -> CheckResult<Heap> {
    if sys::rb_gc_modular_gc_loaded_p() {
        return Err("collector".into());
    }
    let vm = read(sys::symbol::ruby_current_vm_ptr.address(), 0);
    let slot_size = claim!(word OBJECT_SPACE_SLOT_SIZE);
    let is_space = |at| slot_size.read(read(vm, at)) == Some(SLOT_SIZE);
    let space =
        read(vm, claim!(word VM_OBJECT_SPACE).seek(is_space).map_err(|name| name + " or OBJECT_SPACE_SLOT_SIZE")?);

    let state = Claim::new("OBJECT_SPACE_FLAGS", OBJECT_SPACE_FLAGS, size_of::<u32>());
    // SAFETY: it sets a flag by whether allocations are among the events, and they are put back before any is made.
    let state_with = |events: usize| unsafe {
        ask!(rb_objspace_set_event_hook(events));
        let state = state.read(space).unwrap_or(0);
        ask!(rb_objspace_set_event_hook(read(crate::event_flags_address(), 0)));
        state
    };
    together([state, claim!(COLLECTOR_HOOKED), claim!(EVENT_NEW_OBJECT)], |[_, flag, event]| {
        state_with(event.value) ^ state_with(0) == flag.value
    })?;

    let (cache, heap) = free_lists(space)?;
    // Only a collection would show these. They are declared next to that flag, and `rest` sees them at work.
    claim!(COLLECTOR_STRESSED).is(COLLECTOR_HOOKED >> 1)?;
    claim!(COLLECTOR_MINOR).is(COLLECTOR_HOOKED << 1)?;
    marking(heap, cache)?;

    let object = sys::rb_float_new(f64::MAX).word();
    // SAFETY: no one else has the object.
    claim!(OLD_GENERATION).passes(|flag| unsafe { while_set(object, flag, || own::is_described_as(object, "old")) })?;
    marks(object)?;
    Ok(heap)
}

/// Turns over what should be the object's mark, and asks the collector whether it was.
fn marks(object: usize) -> CheckResult {
    let count = Claim::new("HEAP_PAGE_SLOT_COUNT", HEAP_PAGE_SLOT_COUNT, size_of::<u16>());
    // The page's header and the alignment of its slots may each cost one.
    together([claim!(HEAP_PAGE_SIZE), count], |[size, count]| {
        let (record, most) = (read(object - object % size.value, 0), size.value / SLOT_SIZE);
        count.read(record).is_some_and(|count| (most - 2..=most).contains(&count))
    })?;
    let (page, bit) = (object - object % HEAP_PAGE_SIZE, object % HEAP_PAGE_SIZE / SLOT_SIZE);
    Claim::new("HEAP_PAGE_SLOT_SIZE", HEAP_PAGE_SLOT_SIZE, size_of::<u16>()).holds(read(page, 0), SLOT_SIZE)?;
    claim!(HEAP_PAGE_MARKS).passes(|marks| {
        let byte = (read(page, 0) + marks + bit / 8) as *mut u8;
        let turn_over = || {
            // SAFETY: the byte is in the page's record, and the second call puts it back before any collection.
            unsafe { byte.write_volatile(byte.read_volatile() ^ 1 << (bit % 8)) };
            own::is_described_as(object, "marked")
        };
        turn_over() != turn_over()
    })
}

/// While it marks, the collector counts allocations in the cache's first word. Only the fast path may meet that flag
/// when it is not true, so under stress or a hook the flag's place has to do.
fn marking(heap: Heap, cache: usize) -> CheckResult {
    if read(heap.flags, 0) & (COLLECTOR_STRESSED | COLLECTOR_HOOKED).word() != 0 {
        return claim!(COLLECTOR_MARKING).is(COLLECTOR_MINOR << 1);
    }
    while read(heap.free_list(0), 0) == 0 {
        sys::rb_float_new(f64::MAX);
    }
    // SAFETY: the list has a slot and the count is low, so no slow path is taken. The flags and the count are put back.
    claim!(COLLECTOR_MARKING).passes(|flag| unsafe {
        let count = (cache as *mut usize).replace(0);
        while_set(heap.flags, flag, || sys::rb_float_new(f64::MAX));
        (cache as *mut usize).replace(count) == 1
    })
}

/// Predicts what allocating does to the first two lists. Returns the Ractor's cache too.
fn free_lists(space: usize) -> CheckResult<(usize, Heap)> {
    let ractor = read(Ec::current().thread(), THREAD_RACTOR);
    let claims = [
        claim!(word ALLOCATION_CACHE_LISTS),
        claim!(word FREE_LIST_SIZE),
        claim!(word FREE_SLOT_NEXT),
        claim!(word FREE_COUNT_FIRST),
        claim!(word FREE_COUNT_STRIDE),
    ];
    let counted_in = |lists| if COUNTS_BY_RACTOR { lists } else { space };
    let is_cache = |cache: usize, [lists, size, next, first_count, stride]: [Claim; 5]| {
        let predicts = |class: usize| {
            let lists = cache.wrapping_add(lists.value);
            let list = lists.wrapping_add(class * size.value);
            let count = || first_count.read(counted_in(lists).wrapping_add(class * stride.value));
            let (slot, taken) = (read(list, 0), count());
            let after = next.read(slot);
            let array = sys::rb_ary_new_capa(5 * class).word();
            (array == slot && Some(read(list, 0)) == after && count()? == taken? + 1).then_some(())
        };
        // A list may be empty, or its count about to be handed in.
        (0..2).all(|class| (0..16).any(|_| predicts(class).is_some()))
    };
    let found = |claims| claim!(word RACTOR_ALLOCATION_CACHE).seek(|at| is_cache(read(ractor, at), claims));
    let mut cache = 0;
    together(claims, |claims| found(claims).map(|at| cache = read(ractor, at)).is_ok())?;
    let free_lists = cache + ALLOCATION_CACHE_LISTS;
    let counts = counted_in(free_lists) + FREE_COUNT_FIRST;
    Ok((cache, Heap { flags: space + OBJECT_SPACE_FLAGS, free_lists, counts }))
}
