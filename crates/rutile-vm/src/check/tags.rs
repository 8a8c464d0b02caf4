//! Tags. Without their layout, a raise or a throw drops the native frames.

use super::*;
use crate::frames::TagLayout;
use crate::handles::Ec;

/// More bytes than a tag has.
const REACH: usize = 1024;

/// Looks at the tags of two nested calls of `rb_protect`.
pub fn check() -> CheckResult<TagLayout> {
    type Outcome = (usize, CheckResult<TagLayout>);
    extern "C" fn outer(outcome: usize) -> Value {
        // SAFETY: it is the pair below. `inner` takes that too, and does not raise.
        unsafe {
            (*(outcome as *mut Outcome)).0 = claim!(EC_TAG).read(Ec::current().address()).unwrap_or(0);
            clear_stack();
            sys::rb_protect(inner, outcome, &mut 0)
        }
    }
    extern "C" fn inner(outcome: usize) -> Value {
        // SAFETY: it is the pair below.
        let (previous, layout) = unsafe { &mut *(outcome as *mut Outcome) };
        *layout = innermost(*previous);
        Value::NIL
    }
    let mut outcome: Outcome = (0, Err(String::new()));
    // SAFETY: `outer` takes that pair, and does not raise.
    unsafe { sys::rb_protect(outer, &raw mut outcome as usize, &mut 0) };
    outcome.1
}

/// Makes sure that what the next tag leaves unset is zero.
#[inline(never)]
fn clear_stack() {
    std::hint::black_box(&mut [0_u8; 2 * REACH]);
}

fn innermost(previous: usize) -> CheckResult<TagLayout> {
    let (ec, here) = (Ec::current().address(), &raw const previous as usize);
    let tag = claim!(EC_TAG).leads(ec, |tag| (here..previous).contains(&tag))?;
    claim!(TAG_NAME).holds(tag, Value::UNDEF)?;
    claim!(TAG_FRAME_POINTER).is(TAG_LANDING.offset - WORD)?;
    claim!(TAG_RESULT).is(TAG_FRAME_POINTER.offset - WORD)?;
    claim!(TAG_STACK_POINTER).is(TAG_LANDING.offset + WORD)?;

    // Throwing something on sets the state of the context's tag.
    let (forged, decoy) = (Forgery::filled(0), Forgery::filled(0));
    // SAFETY: it writes only that field of the decoy.
    unsafe { ask!(rb_vm_throw(forged.put(claim!(EC_TAG), decoy.address()), 0, 0, fixnum(0))) };
    let mut excesses = (0..REACH - TAG_LOCKS.word()).step_by(WORD.word());
    let excess = excesses.find(|excess| read(decoy.address() + excess, TAG_STATE) != 0).unwrap_or(0);
    claim!(TAG_STATE).holds(decoy.address() + excess, THROW_FATAL)?;
    claim!(TAG_LOCKS).is(TAG_STATE.word() + size_of::<u32>())?;
    claim!(TAG_PREVIOUS).holds(tag + excess, previous)?;
    if excess == 0 { compilers_buffer(tag) } else { librarys_buffer(excess as i32) }
}

fn compilers_buffer(tag: usize) -> CheckResult<TagLayout> {
    let protect = sys::symbol::rb_protect.address();
    claim!(TAG_LANDING).leads(tag, |landing| (protect..protect + REACH).contains(&landing))?;
    let (stack, is_stack) = (claim!(TAG_STACK_POINTER), |word| (tag - REACH..=tag).contains(&word));
    let has_shadow_word = stack.read(tag) == Some(0);
    stack.leads(tag + if has_shadow_word { WORD.word() } else { 0 }, is_stack)?;
    Ok(TagLayout { has_shadow_word, excess: 0 })
}

/// The registers' words are then ours, and need only keep their places.
fn librarys_buffer(excess: i32) -> CheckResult<TagLayout> {
    unsafe extern "C" {
        fn _setjmp(buffer: usize) -> std::ffi::c_int;
    }
    claim!(TAG_LANDING).is(TAG_FRAME_POINTER.offset + WORD)?;
    let (layout, tag) = (TagLayout { has_shadow_word: false, excess }, Forgery::filled(usize::MAX));
    // SAFETY: the forgery has room for the buffer. Nothing jumps there, so this returns only once.
    unsafe { _setjmp(tag.address() + TagLayout::BUFFER.word()) };
    let flag = peek(tag.address().wrapping_add(layout.mark().word()), size_of::<u32>());
    if layout.mark() > TagLayout::BUFFER && flag == Some(0) { Ok(layout) } else { Err("way of jumping".into()) }
}
