//! Calls within the VM that are led to us, where it has no hook. Every other caller keeps the original.
//!
//! A C compiler may have inlined either side, so each detour is optional. Its symbol is bound only if it is in place.

use std::ops::Range;

use super::classes;
use super::image::Image;
use crate::backend::machine::{ForeignCall, calls_in};
use crate::runtime::slow_paths;
use crate::tier1::Jit;
use crate::vm::inspector;
use crate::vm::sys::{Symbol, detoured};

/// An address in the VM's code, and the bytes to put there.
pub type Edit = (usize, Vec<u8>);

/// The functions that make a call, the one that they call, and ours.
type Detour = (&'static [&'static str], &'static Symbol, *const ());

const CALL_HELPERS: &[&str] =
    &["rb_vm_send", "rb_vm_sendforward", "rb_vm_invokesuper", "rb_vm_invokesuperforward", "rb_vm_invokeblock"];
const PROFILERS: &[&str] = &["rb_profile_frames", "rb_profile_thread_frames"];
const ALL: &[Detour] = &[
    (&["r_object_for"], &detoured::rb_class_inherited_p, classes::marshal_inherits as _),
    (CALL_HELPERS, &detoured::rb_vm_exec, slow_paths::leave_pushed as _),
    (PROFILERS, &detoured::thread_profile_frames, inspector::profile_frames as _),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().flat_map(|(callers, original, _)| callers.iter().copied().chain([original.name]))
}

pub fn prepare(image: &Image, jit: &mut Jit) -> Vec<Edit> {
    let body = |name: &&str| image.find(name).ok().map(|found| found.address..found.address + found.size);
    let edits = |&(callers, original, ours): &Detour| {
        lead(image, jit, original, &callers.iter().map(body).collect::<Option<Vec<_>>>()?, ours)
    };
    ALL.iter().filter_map(edits).flatten().collect()
}

/// `None` unless each of the callers has a call of the original.
fn lead(image: &Image, jit: &mut Jit, symbol: &Symbol, callers: &[Range<usize>], ours: *const ()) -> Option<Vec<Edit>> {
    let (original, island) = (image.find(symbol.name).ok()?.address, jit.island(ours as usize).ok()?);
    let edit = |caller: &Range<usize>| {
        let code = image.bytes(caller.start, caller.len())?;
        let mut calls = calls_in(code, caller.start).filter(|&call| leads_to(image, call, original));
        let call = calls.next().filter(|_| calls.next().is_none())?;
        Some((call.address, call.aimed_at(island)?))
    };
    callers.iter().map(edit).collect::<Option<_>>().inspect(|_| symbol.bind(original))
}

fn leads_to(image: &Image, call: ForeignCall, function: usize) -> bool {
    if call.is_indirect {
        return image.bytes(call.target, size_of::<usize>()) == Some(&function.to_ne_bytes());
    }
    let onward = || ForeignCall::of_stub(image.bytes(call.target, ForeignCall::STUB_SIZE)?, call.target);
    call.target == function || onward().is_some_and(|jump| leads_to(image, jump, function))
}
