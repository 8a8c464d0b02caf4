//! Calls within the VM that are led to us, where it has no hook.
//!
//! A C compiler may have inlined either side, so each detour is optional. Its symbol is bound only if it is in place.

use std::ops::Range;

use super::classes;
use super::image::{Found, Image};
use crate::engine::referents;
use crate::entry;
use crate::host::pages::FixedPages;
use crate::runtime::slow_paths;
use crate::tier2::profilers;
use backend::patch::{self, ForeignCall, Patch};
use vm::interpreter::repairs;
use vm::sys::{Symbol, detoured};
use vm::{ControlFrame, Ec, Iseq, Value};

/// An address in the VM's code, and the bytes to put there.
pub type CodeEdit = (usize, Vec<u8>);

/// The functions that make a call, the one that they call, and ours.
type Detour = (&'static [&'static str], &'static Symbol, *const ());

/// The interpreter's code for a `trace_` instruction calls `vm_trace` within this many bytes.
const TRACE_PROLOGUE: usize = 32;
const CALL_HELPERS: &[&str] = &[
    "rb_vm_send",
    Symbol::named("rb_vm_sendforward").name,
    "rb_vm_invokesuper",
    Symbol::named("rb_vm_invokesuperforward").name,
    "rb_vm_invokeblock",
];
const TRANSLATORS: &[&str] = &["rb_str_tr", "rb_str_tr_bang", "rb_str_tr_s", "rb_str_tr_s_bang"];
const EXPANDERS: &[&str] = &["vm_expandarray", "vm_exec_core"];

/// Rutile relies on hearing every such call, so each of the callers must have one.
const NOTICES: &[Detour] = &[
    (&["r_object_for"], &detoured::rb_class_inherited_p, classes::marshal_inherits as _),
    (CALL_HELPERS, &detoured::rb_vm_exec, slow_paths::leave_pushed as _),
    (&["tracepoint_enable_m"], &detoured::rb_iseq_add_local_tracepoint_recursively, add_targeted_hooks as _),
];

/// These are made wherever the C compiler has left the call.
const REPAIRS: &[Detour] = &[
    (EXPANDERS, &detoured::rb_ary_new_from_values, repairs::new_splat as _),
    (EXPANDERS, &detoured::rb_ary_new, repairs::new_empty_splat as _),
    (TRANSLATORS, &detoured::tr_trans, repairs::translate as _),
];

/// Every call of these comes to our function, which calls the VM's.
const WRAPPED: &[(&Symbol, *const ())] = &[
    (&detoured::rb_profile_frames, profilers::of_current as _),
    (&detoured::rb_profile_thread_frames, profilers::of_thread as _),
    (&detoured::gc_marks_finish, finish_marking as _),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    let all = NOTICES.iter().chain(REPAIRS);
    let listed = all.flat_map(|(callers, original, _)| callers.iter().copied().chain([original.name]));
    listed.chain(WRAPPED.iter().map(|(original, _)| original.name)).chain([detoured::vm_trace.name])
}

pub fn prepare(image: &Image, pages: &mut FixedPages) -> Vec<CodeEdit> {
    let branches = vm::traced_branches().map(|start| start..start + TRACE_PROLOGUE);
    let mut edits = lead(image, pages, &detoured::vm_trace, &branches, traced_branch as _).unwrap_or_default();
    for &(callers, original, ours) in NOTICES {
        let bodies: Result<Vec<_>, _> = callers.iter().map(|name| image.find(name).map(Found::extent)).collect();
        edits.extend(bodies.ok().and_then(|bodies| lead(image, pages, original, &bodies, ours)).unwrap_or_default());
    }
    for &(callers, original, ours) in REPAIRS {
        for caller in callers.iter().flat_map(|name| image.versions(name)) {
            edits.extend(lead(image, pages, original, &[caller.extent()], ours).unwrap_or_default());
        }
    }
    edits.extend(WRAPPED.iter().filter_map(|&(original, ours)| wrap(image, pages, original, ours)));
    edits
}

fn wrap(image: &Image, pages: &mut FixedPages, symbol: &Symbol, ours: *const ()) -> Option<CodeEdit> {
    let original =
        image.find(symbol.name).ok().filter(|it| it.is_unique && image.versions(symbol.name).count() == 1)?;
    replace(image, pages, symbol, original, ours as usize)
}

/// The edit that leads every call of `original` to ours, which may call it through `symbol`.
pub fn replace(
    image: &Image,
    pages: &mut FixedPages,
    symbol: &Symbol,
    original: Found,
    ours: usize,
) -> Option<CodeEdit> {
    let edit = jump_over(original, pages.way_to(ours)?)?;
    move_start(image, pages, symbol, original).map(|_| edit)
}

pub fn jump_over(original: Found, to: usize) -> Option<CodeEdit> {
    Some((original.address, Patch::over_function(original.extent(), to).ok()?.0.into()))
}

/// Makes the trampoline through which `symbol` leads to `original` from now on.
pub fn move_start(image: &Image, pages: &mut FixedPages, symbol: &Symbol, original: Found) -> Option<usize> {
    let body = image.bytes(original.address, original.size)?;
    let trampoline = pages.add(|at| patch::trampoline(body, original.address, at))?;
    // SAFETY: the trampoline does what the function does.
    unsafe { symbol.bind(trampoline) };
    Some(trampoline)
}

/// `None` unless each of the callers has a call of the original.
fn lead(
    image: &Image,
    pages: &mut FixedPages,
    symbol: &Symbol,
    callers: &[Range<usize>],
    ours: *const (),
) -> Option<Vec<CodeEdit>> {
    let (original, ours) = (image.find(symbol.name).ok()?, pages.way_to(ours as usize)?);
    let edit = |call: ForeignCall| Some((call.address, call.aimed_at(ours)?));
    let calls = |caller: &Range<usize>| image.calls_of(symbol.name, original.address, caller.clone());
    callers.iter().all(|caller| calls(caller).next().is_some()).then_some(())?;
    // SAFETY: the image has it under that name.
    callers
        .iter()
        .flat_map(calls)
        .map(edit)
        .collect::<Option<_>>()
        .inspect(|_| unsafe { symbol.bind(original.pointer) })
}

/// The branch is one whose turns are counted, or one that has an event.
extern "C" fn traced_branch(ec: Ec, frame: ControlFrame) {
    #[cold]
    #[inline(never)]
    extern "C" fn attend(ec: Ec, frame: ControlFrame, is_due: bool) {
        // SAFETY: the interpreter's loop calls this as it would `vm_trace`.
        unsafe {
            if is_due {
                entry::enter_loop(ec);
            }
            std::mem::transmute::<usize, extern "C" fn(Ec, ControlFrame)>(detoured::vm_trace.address())(ec, frame);
        }
    }
    // `vm_trace` does nothing unless a hook listens.
    // SAFETY: only the traced branches call this.
    let is_due = unsafe { frame.count_turn() };
    if is_due || ec.has_hooks() {
        attend(ec, frame, is_due);
    }
}

extern "C" fn finish_marking(collector: usize) {
    // SAFETY: the VM's function ends the marking and clears the weak references. Nothing is freed or moved until it returns.
    unsafe {
        std::mem::transmute::<usize, extern "C" fn(usize)>(detoured::gc_marks_finish.address())(collector);
        referents::sweep();
    }
}

/// Gives an ISEQ, and those that are written in it, hooks of their own.
extern "C" fn add_targeted_hooks(iseq: Iseq, events: u32, point: Value, line: u32, is_method: bool) -> i32 {
    type Add = extern "C" fn(Iseq, u32, Value, u32, bool) -> i32;
    let original = detoured::rb_iseq_add_local_tracepoint_recursively.address();
    // SAFETY: that is its signature.
    let added = unsafe { std::mem::transmute::<usize, Add>(original)(iseq, events, point, line, is_method) };
    if added > 0 {
        vm::version::note_target(iseq);
    }
    added
}
