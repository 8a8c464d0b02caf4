//! The collector's sweep of a page, which is tried on a forged one.

use super::*;
use crate::collector::Heap;

/// The C compiler may have dropped some of its parameters, so it is given a word in every register.
pub type SweepPage = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize);

/// Words enough for the collector's own record, and so for a page's.
const RECORD_WORDS: usize = 512;

/// Tests that `sweep_page` takes the context as its third argument, and does to a page what ours would. Without the
/// function, only what real pages and objects show is tested.
///
/// # Safety
/// The function must be the collector's, and no collection may start meanwhile.
pub unsafe fn check(sweep_page: Option<SweepPage>) -> CheckResult {
    Heap::find().ok_or("collector")?;
    objects()?;
    regexps::matches()?;
    let float = sys::rb_float_new(f64::MAX).word();
    let page = float - float % HEAP_PAGE_SIZE;
    let real = read(page, 0);
    claim!(word SWEEP_FIRST_SLOT).leads(real, |first| first > page && first <= page + 2 * SLOT_SIZE)?;
    claim!(word SWEEP_POOL).leads(real, |pool| read(pool, 0) == SLOT_SIZE)?;
    // Only a compaction would show this. It is declared three flags before that one.
    claim!(SWEEP_COMPACTING).is(COLLECTOR_HOOKED >> 3)?;
    claim!(SWEEP_EVENT).is(EVENT_NEW_OBJECT << 1)?;
    // A hook would be told of the forged objects, so the rest waits for a process that has none.
    if read(crate::event_flags_address(), 0) & SWEEP_EVENT.word() != 0 {
        return Err("allocation tracing".into());
    }

    let Some(sweep_page) = sweep_page else { return Ok(()) };
    let mut body = Vec::<u8>::with_capacity(2 * HEAP_PAGE_SIZE);
    let body = body.as_mut_ptr().expose_provenance().next_multiple_of(HEAP_PAGE_SIZE);
    let mut records = vec![0_usize; 4 * RECORD_WORDS];
    let [record, space, pool, context] =
        std::array::from_fn(|index| records[index * RECORD_WORDS..].as_mut_ptr().expose_provenance());
    // SAFETY: each word is within the body or one of the records.
    let put = |base: usize, offset: usize, word: usize| unsafe { ((base + offset) as *mut usize).write(word) };
    // Three dead Floats, with every bit set in the bitmaps that follow the record's words, but for the marks.
    let slots = [1, 2, 3].map(|index| body + index * SLOT_SIZE);
    slots.into_iter().for_each(|slot| put(slot, 0, BuiltinType::FLOAT.word()));
    (SWEEP_UNPROTECTED..8 * RECORD_WORDS).step_by(8).for_each(|offset| put(record, offset, usize::MAX));
    put(record, HEAP_PAGE_MARKS, 0);
    put(record, 0, SLOT_SIZE << (8 * HEAP_PAGE_SLOT_SIZE) | slots.len() << (8 * HEAP_PAGE_SLOT_COUNT));
    put(record, SWEEP_FIRST_SLOT, slots[0]);
    put(record, SWEEP_POOL, pool);
    put(body, 0, record);
    // Whichever the function takes for its context leads to the page. A pool's second word says which bits are slots.
    [space, pool, context].into_iter().for_each(|it| put(it, 0, record));
    put(pool, 8, usize::MAX);
    // SAFETY: every argument leads to memory of ours, and freeing a Float touches nothing else.
    unsafe { sweep_page(space, pool, context, space, space, space) };

    Claim::new("SWEEP_FREED_COUNT", SWEEP_FREED_COUNT, size_of::<u32>()).holds(context, slots.len())?;
    claim!(word SWEEP_FREE_LIST).holds(record, slots[2])?;
    claim!(word SWEEP_UNPROTECTED).holds(record, !0b1110_usize)?;
    claim!(word SWEEP_AGES).holds(record, !0b1111_1100_usize)
}

/// What the headers of objects say that they own.
fn objects() -> CheckResult {
    let text = [b'x'; 700];
    // SAFETY: the Strings are made from `text`, and the static one is never read. None of these calls Ruby.
    unsafe {
        let [own, shared] = [(); 2].map(|()| ask!(rb_utf8_str_new(text.as_ptr(), text.len())));
        let (copy, fixed) = (ask!(rb_str_dup(shared)), ask!(rb_str_new_static(c"".as_ptr() as usize, 0)));
        claim!(SWEEP_BORROWED_BYTES).is((flags(copy) | flags(fixed)) & !flags(own) & !STRING_CODE_RANGE.word())?;
        let name = sys::rb_id2str(Id::named("sweep")).word();
        claim!(SWEEP_INTERNED).marks(&[flags(name)], &[flags(own), flags(copy), flags(fixed)])
    }
}

/// The numbers that only Ruby code can show. `witness` runs a method of the test's laboratory.
#[cfg(debug_assertions)]
pub(super) fn rest(witness: impl Fn(&str) -> usize) -> CheckResult {
    let (plain, finalized, named) =
        (witness("plain_object"), witness("object_with_finalizer"), witness("object_with_id"));
    claim!(SWEEP_HAS_FINALIZER).marks(&[flags(finalized)], &[flags(plain)])?;
    let [text, frozen, annotated] = ["text", "frozen_text", "text_with_variable"].map(|name| read(witness(name), 0));
    claim!(SWEEP_HAS_ID).marks(&[read(named, 0)], &[read(plain, 0), annotated])?;
    own::listed_fields([text, frozen], annotated)?;
    let variables = read(read(witness("closure"), DATA_POINTER), CAPTURED_EP);
    let environment = read(variables, WORD);
    let is_near = |start: usize| start < variables && variables - start < 64;
    claim!(word SWEEP_ENVIRONMENT_BUFFER)
        .leads(environment, |start| is_near(start) && internal_kind(environment) == Some(0))?;
    let found = witness("match_at_third_character");
    claim!(SWEEP_MATCH).is(flags(found) as u32 & TYPE_MASK)?;
    claim!(word SWEEP_MATCH_OFFSETS).leads(found, |offsets| [read(offsets, 0), read(offsets, WORD)] == [2, 3])?;
    claim!(SWEEP_LAST_BARE_INTERNAL).is(IMEMO_METHOD - 1)
}
