//! Matches run as native code, and the VM's work around a match is cut short.
//!
//! There are three ways in, each the VM's way to the next: a search that sets `$~`, a match of any kind between a Regexp
//! and a String, and Onigmo's own functions. Each takes what it can, and the last notes which regexps are hot.

use std::cell::UnsafeCell;

use super::{Replacement, links};
use crate::regexp::{Captures, Haystack, Matchers, Reach, Verdict};
use vm::{Charset, LastMatch, MatchData, MatchRegisters, Regex, SpareRegisters, Value};

pub static REGEXPS: Replacement = Replacement::new("regexps", LINKS, check).then(Matchers::prepare);

type Matching = unsafe extern "C" fn(Regex, Value, Option<MatchRegisters>, usize) -> isize;

links! {
    statics { rb_cMatch }
    fn match_alloc(class: Value) -> Value;
    fn onig_noname_group_capture_is_active(regex: Regex) -> i32;
    fn onig_region_free(registers: MatchRegisters, with_itself: i32);
    fn onig_region_resize(registers: MatchRegisters, count: i32) -> i32;
    fn rb_memerror();
    fn rb_obj_hide(object: Value) -> Value;
    fn rb_obj_reveal(object: Value, class: Value) -> Value;
    fn rb_reg_new(source: *const u8, length: usize, options: i32) -> Value;
    fn rb_str_new_frozen(string: Value) -> Value;
    fn rb_str_shared_replace(string: Value, with: Value);
    fn rb_usascii_str_new(bytes: *const u8, length: usize) -> Value;
    fn rb_reg_search_set_match(
        regexp: Value, string: Value, offset: isize, is_backward: i32, keeps_string: i32, found: *mut Value,
    ) -> isize = search_and_keep;
    fn rb_reg_search(regexp: Value, string: Value, offset: isize, is_backward: i32) -> isize = search_and_set;
    fn rb_reg_onig_match(
        regexp: Value, string: Value, matching: Matching, argument: usize, registers: Option<MatchRegisters>,
    ) -> isize = match_with;
    fn onig_match(
        regex: Regex, start: usize, end: usize, at: usize, registers: Option<MatchRegisters>, options: u32,
    ) -> isize = match_here;
    fn onig_search_gpos(
        regex: Regex, start: usize, end: usize, origin: usize, from: usize, to: usize,
        registers: Option<MatchRegisters>, options: u32,
    ) -> isize = search_onward;
}

const MISMATCH: isize = -1;
/// Text that nobody vouches for is looked over if it is at most this long, and otherwise left to the VM.
const CHECKED_LENGTH: usize = 256;

/// The search is a static function, so this sees that it takes its arguments as the source says.
unsafe fn check() -> Result<(), String> {
    vm::check::regexps::check()?;
    // SAFETY: each function is given what it takes. The frame whose `$~` is set is Rutile's own.
    unsafe {
        let (regexp, string) =
            (original::rb_reg_new(c"a".as_ptr().cast(), 1, 0), original::rb_usascii_str_new(c"aba".as_ptr().cast(), 3));
        let search = |is_backward, keeps_string| {
            let mut found = Value::NIL;
            let offset =
                original::rb_reg_search_set_match(regexp, string, 1, is_backward, keeps_string, &raw mut found);
            (offset, found != Value::NIL && found.class().is_some())
        };
        let seen = [search(1, 0), search(0, 1)];
        vm::clear_last_match();
        if seen == [(0, false), (2, true)] { Ok(()) } else { Err("rb_reg_search_set_match".into()) }
    }
}

/// What one of these functions leaves for the next.
struct Handover {
    /// The bounds of a String that is valid for the match that is about to be made.
    valid: std::ops::Range<usize>,
    spare: SpareRegisters,
}

/// # Safety
/// There must be one Ractor, and no other reference.
#[inline(always)]
unsafe fn handover<'a>() -> &'a mut Handover {
    struct HandoverCell(UnsafeCell<Handover>);
    // SAFETY: the threads of one Ractor take turns.
    unsafe impl Sync for HandoverCell {}
    static CELL: HandoverCell = HandoverCell(UnsafeCell::new(Handover { valid: 0..0, spare: SpareRegisters::NONE }));
    // SAFETY: the caller's promise.
    unsafe { &mut *CELL.0.get() }
}

/// Whether intrinsics may use the functions here.
#[inline]
pub fn is_in_place() -> bool {
    matches!(REGEXPS.outcome.get(), Some(Ok(())))
}

/// Gives a Regexp native code without waiting for it to be hot. Returns whether it has any.
pub fn compile_now(regexp: Value) -> bool {
    // SAFETY: compiling runs no Ruby code.
    let both = regexp.regex().filter(|_| is_in_place()).and_then(|regex| Some((regex, unsafe { Matchers::get() }?)));
    both.is_some_and(|(regex, matchers)| matchers.insist_on(regex))
}

/// Matches at or from the byte `origin` of a String, as if that began at `start`. It calls the VM only to scan the String.
///
/// # Safety
/// The replacement must be in place. The verdict must not be used once Ruby code or another match has run.
#[inline(always)]
pub unsafe fn decide<'a>(regexp: Value, string: Value, start: usize, origin: usize, reach: Reach) -> Verdict<'a> {
    // SAFETY: the caller's promise.
    let (Some(matchers), Some(regex), Some(bytes)) = (unsafe { Matchers::get() }, regexp.regex(), string.as_bytes())
    else {
        return Verdict::Unknown;
    };
    let Some(encoding) = matchers.encoding_of(regex) else { return Verdict::Unknown };
    if origin > bytes.length() || !regexp.takes(encoding, bytes) || !bytes.is_boundary(origin) {
        return Verdict::Unknown;
    }
    // SAFETY: the bytes are done with before the collector can run.
    match Haystack::new(unsafe { &bytes.as_slice()[start..] }, origin - start) {
        Some(text) => matchers.decide(regex, text, reach),
        None => Verdict::Unknown,
    }
}

/// # Safety
/// As for `decide`.
#[inline(always)]
pub unsafe fn search<'a>(regexp: Value, string: Value, origin: usize) -> Verdict<'a> {
    // SAFETY: the caller's promise.
    unsafe { decide(regexp, string, 0, origin, Reach::Onward) }
}

/// Whether the Regexp matches, or `None` if that is left to the VM. Otherwise this sets `$~`.
///
/// # Safety
/// It may collect, or raise a NoMemoryError.
#[inline]
pub unsafe fn match_and_publish(regexp: Value, string: Value) -> Option<bool> {
    // SAFETY: the caller's promise.
    unsafe {
        match is_in_place().then(|| search(regexp, string, 0))? {
            Verdict::Match(captures) => (publish(&captures, regexp, string, true, Value::NIL), Some(true)).1,
            Verdict::Mismatch => (vm::clear_last_match(), Some(false)).1,
            Verdict::Unknown => None,
        }
    }
}

/// Whether the Regexp matches, or `None` if that is left to the VM. It neither makes objects nor calls Ruby.
#[inline]
pub fn is_match(regexp: Value, string: Value) -> Option<bool> {
    // SAFETY: the verdict is done with at once.
    match is_in_place().then(|| unsafe { search(regexp, string, 0) })? {
        Verdict::Match(_) => Some(true),
        Verdict::Mismatch => Some(false),
        Verdict::Unknown => None,
    }
}

/// Gives the registers room for this many groups.
///
/// # Safety
/// The replacement must be in place. It may collect, or raise a NoMemoryError.
#[inline(always)]
unsafe fn make_room(registers: MatchRegisters, count: usize) {
    // SAFETY: the caller's promise. Registers that could not grow have lost their buffers.
    unsafe {
        if registers.capacity() < count && original::onig_region_resize(registers, count as i32) != 0 {
            registers.fill(0, |_| [-1; 2]);
            original::rb_memerror();
        }
    }
}

/// Makes the match `$~`, in `earlier` or the present `$~` if the program cannot be holding that. Without `keeps_string`,
/// the MatchData is incomplete, and so hidden.
///
/// # Safety
/// As for `make_room`. `earlier` must be nil or a MatchData, and the captures those of this Regexp in this String.
#[inline]
pub unsafe fn publish(
    captures: &Captures,
    regexp: Value,
    string: Value,
    keeps_string: bool,
    earlier: Value,
) -> MatchData {
    // SAFETY: the caller's promise. The collector runs no Ruby code, and so no other match.
    unsafe {
        let class = (original::rb_cMatch() as *const Value).read();
        let place = LastMatch::find();
        let last = || if earlier == Value::NIL { place.get() } else { earlier };
        let data = vm::abi::REUSES_MATCHES.then(|| MatchData::if_idle(last())).flatten();
        let data = data.unwrap_or_else(|| MatchData::if_idle(original::match_alloc(class)).unwrap_unchecked());
        make_room(data.registers(), captures.count());
        captures.copy_to(data.registers());
        let present = data.value().class().map(vm::Class::value);
        if keeps_string {
            let is_frozen = string.flags() & vm::abi::FROZEN != 0;
            data.set_string(if is_frozen { string } else { original::rb_str_new_frozen(string) });
            if present != Some(class) {
                original::rb_obj_reveal(data.value(), class);
            }
        } else if present.is_some() {
            original::rb_obj_hide(data.value());
        }
        data.set_regexp(regexp);
        place.set(data.value());
        data
    }
}

unsafe extern "C" fn search_and_keep(
    regexp: Value,
    string: Value,
    offset: isize,
    is_backward: i32,
    keeps_string: i32,
    found: *mut Value,
) -> isize {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        match if is_backward == 0 { search(regexp, string, offset as usize) } else { Verdict::Unknown } {
            Verdict::Match(captures) => {
                let data =
                    publish(&captures, regexp, string, keeps_string != 0, found.as_ref().map_or(Value::NIL, |it| *it));
                found.as_mut().into_iter().for_each(|found| *found = data.value());
                captures.attempt() as isize
            }
            Verdict::Mismatch => {
                vm::clear_last_match();
                MISMATCH
            }
            Verdict::Unknown => {
                original::rb_reg_search_set_match(regexp, string, offset, is_backward, keeps_string, found)
            }
        }
    }
}

/// A C compiler may give this function a copy of the search, and no call of it.
unsafe extern "C" fn search_and_set(regexp: Value, string: Value, offset: isize, is_backward: i32) -> isize {
    // SAFETY: the VM's own function does no more than this.
    unsafe { search_and_keep(regexp, string, offset, is_backward, 1, std::ptr::null_mut()) }
}

/// Empties the registers of a match that has failed.
///
/// # Safety
/// The replacement must be in place.
#[inline(always)]
pub unsafe fn release(registers: MatchRegisters) {
    // SAFETY: the caller's promise.
    unsafe {
        if vm::is_multi_ractor() || !handover().spare.take(registers) {
            original::onig_region_free(registers, 0);
        }
    }
}

/// Gives the registers this match.
///
/// # Safety
/// As for `make_room`, and there must be one Ractor.
#[inline(always)]
pub unsafe fn record(captures: &Captures, registers: MatchRegisters) {
    // SAFETY: the caller's promise.
    unsafe {
        handover().spare.lend(registers);
        make_room(registers, captures.count());
    }
    captures.copy_to(registers);
}

/// Gives the registers these bounds for the whole match, and unsets any groups that they have.
///
/// # Safety
/// As for `make_room`.
#[inline(always)]
pub unsafe fn record_only(whole: [isize; 2], registers: MatchRegisters) {
    #[inline(never)]
    unsafe fn provide(registers: MatchRegisters) {
        // SAFETY: the caller's promise.
        unsafe {
            if !vm::is_multi_ractor() {
                handover().spare.lend(registers);
            }
            make_room(registers, 1);
        }
    }
    let has_groups = registers.count() > 1;
    if registers.capacity() == 0 {
        // SAFETY: the caller's promise.
        unsafe { provide(registers) };
    } else if has_groups {
        return registers.fill(registers.count(), |group| if group == 0 { whole } else { [-1; 2] });
    }
    registers.fill(1, |_| whole);
}

unsafe extern "C" fn match_with(
    regexp: Value,
    string: Value,
    matching: Matching,
    argument: usize,
    registers: Option<MatchRegisters>,
) -> isize {
    unsafe extern "C" fn fail(_: Regex, _: Value, _: Option<MatchRegisters>, error: usize) -> isize {
        error as isize
    }
    // SAFETY: these are the VM's own arguments.
    unsafe {
        let Some((regex, bytes)) =
            (!vm::is_multi_ractor()).then(|| regexp.regex_for(string).zip(string.as_bytes())).flatten()
        else {
            return original::rb_reg_onig_match(regexp, string, matching, argument, registers);
        };
        let bounds = bytes.as_slice().as_ptr_range();
        handover().valid = bounds.start.addr()..bounds.end.addr();
        let result = regexp.using_regex(|| matching(regex, string, registers, argument));
        if !vm::is_multi_ractor() {
            handover().valid = 0..0;
        }
        if result < MISMATCH {
            // The original raises what the error stands for.
            return original::rb_reg_onig_match(regexp, string, fail, result as usize, registers);
        }
        registers.filter(|_| result == MISMATCH).into_iter().for_each(|registers| release(registers));
        result
    }
}

/// Does the work of one of Onigmo's functions, or else has `in_vm` do it.
///
/// # Safety
/// The arguments must be those of that function.
#[inline(always)]
unsafe fn match_text(
    regex: Regex,
    [start, origin, end]: [usize; 3],
    reach: Reach,
    registers: Option<MatchRegisters>,
    in_vm: impl FnOnce() -> isize,
) -> isize {
    // SAFETY: the caller's promise. The matchers are taken again after the VM has run.
    unsafe {
        let Some(matchers) = Matchers::get().filter(|_| start != 0 && start <= origin && origin <= end) else {
            return in_vm();
        };
        let (bytes, valid) =
            (std::slice::from_raw_parts(start as *const u8, end - start), std::mem::take(&mut handover().valid));
        let is_head = |offset: usize| bytes.get(offset).is_none_or(|byte| byte & 0xc0 != 0x80);
        let is_valid = (is_head(0) && is_head(origin - start))
            && ((valid.end == end && valid.start <= start)
                || (bytes.len() <= CHECKED_LENGTH && str::from_utf8(bytes).is_ok()));
        matchers.expect(regex);
        let text = Haystack::new(bytes, origin - start).filter(|_| is_valid || regex.charset() == Some(Charset::Bytes));
        match text.map_or(Verdict::Unknown, |text| matchers.decide(regex, text, reach)) {
            Verdict::Match(captures) => {
                registers.into_iter().for_each(|registers| record(&captures, registers));
                (if reach == Reach::Here { captures.whole().end - captures.attempt() } else { captures.attempt() })
                    as isize
            }
            Verdict::Mismatch => {
                if let Some(registers) = registers {
                    handover().spare.lend(registers);
                    make_room(registers, regex.groups() + 1);
                    registers.fill(regex.groups() + 1, |_| [-1; 2]);
                }
                MISMATCH
            }
            Verdict::Unknown => {
                registers.into_iter().for_each(|registers| handover().spare.lend(registers));
                let result = in_vm();
                let passed = match (usize::try_from(result), reach) {
                    (Ok(length), Reach::Here) => length,
                    (Ok(offset), Reach::Onward) => (start + offset).saturating_sub(origin),
                    (Err(_), Reach::Onward) if regex.hints().anchors & vm::abi::ONIG_AT_START == 0 => end - origin,
                    (Err(_), _) => 0,
                };
                Matchers::get()
                    .filter(|_| text.is_some())
                    .into_iter()
                    .for_each(|matchers| matchers.warm(regex, passed));
                result
            }
        }
    }
}

unsafe extern "C" fn match_here(
    regex: Regex,
    start: usize,
    end: usize,
    at: usize,
    registers: Option<MatchRegisters>,
    options: u32,
) -> isize {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        let in_vm = || original::onig_match(regex, start, end, at, registers, options);
        if options == 0 { match_text(regex, [start, at, end], Reach::Here, registers, in_vm) } else { in_vm() }
    }
}

unsafe extern "C" fn search_onward(
    regex: Regex,
    start: usize,
    end: usize,
    origin: usize,
    from: usize,
    to: usize,
    registers: Option<MatchRegisters>,
    options: u32,
) -> isize {
    // SAFETY: these are the VM's own arguments.
    unsafe {
        let in_vm = || original::onig_search_gpos(regex, start, end, origin, from, to, registers, options);
        let is_plain = options == 0 && from == origin && to == end;
        if is_plain { match_text(regex, [start, origin, end], Reach::Onward, registers, in_vm) } else { in_vm() }
    }
}
