//! Compares every number of `abi` with the live VM, and leaves the VM as it was.
//!
//! A check takes its number through `claim!`, and follows no field before it has been checked. `test/layout_test.rb`
//! moves each number in turn, and fails unless a check refuses it by name.

mod bytecode;
mod calls;
mod claim;
mod collector;
mod frames;
mod hashes;
pub mod interning;
mod objects;
mod oracles;
#[cfg_attr(feature = "ruby_3_4", path = "version/ruby_3_4.rs")]
#[cfg_attr(not(feature = "ruby_3_4"), path = "version/ruby_4_0.rs")]
mod own;
pub mod regexps;
#[cfg(debug_assertions)]
pub mod rest;
pub mod sweep;
mod tags;

pub use frames::calls_c_block;
pub use oracles::SYMBOLS;
pub use own::SYMBOLS as VERSION_SYMBOLS;

use claim::{CheckResult, Claim, Forgery, Word, claim, peek, read, together};
use oracles::ask;

use crate::abi::*;
use crate::handles::{Id, Iseq, Value};
use crate::state::VmLock;
use crate::sys;

/// The Hash of known objects that `lib/rutile/witnesses.rb` makes.
#[derive(Clone, Copy)]
pub struct Witnesses(pub Value);

fn symbol(name: &str) -> usize {
    Id::named(name).symbol().word()
}

fn fixnum(number: i64) -> usize {
    Value::fixnum(number).word()
}

fn flags(object: usize) -> usize {
    read(object, OBJECT_FLAGS)
}

/// The kind of one of the VM's internal objects. `object` may be any word.
fn internal_kind(object: usize) -> Option<u32> {
    let flags = flags(object) as u32;
    (flags & TYPE_MASK == BuiltinType::INTERNAL.0).then_some(flags >> IMEMO_TYPE_SHIFT & IMEMO_TYPE_MASK)
}

fn entry_in(class: usize, name: &str) -> usize {
    // SAFETY: each caller has a class.
    unsafe { ask!(rb_callable_method_entry_or_negative(class, Id::named(name))) }
}

impl Witnesses {
    fn get(self, name: &str) -> usize {
        // SAFETY: it is a Hash of symbols.
        unsafe { ask!(rb_hash_lookup2(self.0, symbol(name), 0)) }
    }

    /// A new object of the sample class.
    fn object(self) -> usize {
        // SAFETY: it is a plain class.
        unsafe { ask!(rb_obj_alloc(self.get("sample"))) }
    }

    /// A method of that class.
    fn entry(self, name: &str) -> usize {
        entry_in(self.get("sample"), name)
    }

    /// The ISEQ of such a method.
    fn method(self, name: &str) -> usize {
        // SAFETY: each caller names one that is written in Ruby.
        unsafe { ask!(rb_get_def_iseq_ptr(read(self.entry(name), METHOD_DEFINITION))) }
    }

    /// The ISEQ of a Proc.
    fn block(self, name: &str) -> usize {
        // SAFETY: each caller names a Proc.
        unsafe { ask!(rb_proc_get_iseq(self.get(name), 0)) }
    }

    /// The environment that a Proc closes over, which keeps the flags of its frame.
    fn env(self, name: &str) -> usize {
        read(read(self.get(name), DATA_POINTER), CAPTURED_EP)
    }
}

/// What `pick` makes of the instructions of an ISEQ, given where each ends.
fn instructions<T>(iseq: usize, pick: impl Fn(Instruction, usize) -> Option<T>) -> impl Iterator<Item = T> {
    // SAFETY: each caller has an ISEQ.
    let all = unsafe { Iseq::at(iseq) }.into_iter().flat_map(Iseq::instructions);
    all.filter_map(move |(_, it)| pick(it.instruction, it.next.0.into()))
}

/// While this lives, other Ractors are stopped and no collection starts, so objects keep their places and their flags.
struct Stillness {
    was_disabled: bool,
    _lock: VmLock,
}

impl Stillness {
    fn new() -> Self {
        let lock = VmLock::take();
        // SAFETY: it only sets a flag.
        Self { was_disabled: unsafe { ask!(rb_gc_disable_no_rest()) } != 0, _lock: lock }
    }
}

impl Drop for Stillness {
    fn drop(&mut self) {
        if !self.was_disabled {
            // SAFETY: it only clears that flag.
            unsafe { ask!(rb_gc_enable()) };
        }
    }
}

/// Runs the check of a replacement, with other Ractors stopped and no collection.
pub fn in_stillness(check: impl FnOnce() -> CheckResult) -> CheckResult {
    let _still = Stillness::new();
    check()
}

/// Makes every check that attaching can, without running Ruby code. Native code can have tags of up to this `excess`.
///
/// # Safety
/// The witnesses must be those of `Witnesses.attach`, and the current frame the one that it pushes.
pub unsafe fn layout(witnesses: Witnesses, most_excess: i32) -> CheckResult {
    let _still = Stillness::new();
    objects::check(witnesses)?;
    hashes::check(witnesses)?;
    bytecode::check_bodies()?;
    // SAFETY: the witness is the VM's own count.
    unsafe { crate::code::learn_opcodes(witnesses.get("instructions") as u64 >> 1) }?;
    calls::check_methods(witnesses)?;
    frames::check(witnesses)?;
    own::hooks(witnesses)?;
    bytecode::check(witnesses)?;
    calls::check_sites(witnesses)?;
    // Without the collector's layout, code calls it to allocate and for write barriers.
    collector::check().into_iter().for_each(crate::Heap::adopt);
    tags::check().into_iter().filter(|tags| tags.excess <= most_excess).for_each(crate::TagLayout::adopt);
    Ok(())
}
