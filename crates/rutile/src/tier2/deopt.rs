//! Leaving a region: the frames are made what the interpreter would have had, and tier 1 goes on with them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::{RegionId, State};
use crate::backend::Location;
use crate::backend::machine::{PATCH_SIZE, SavedRegisters};
use crate::findings::{self, Cause};
use crate::ir::{Activation, ActivationId, Kept, Point, Reason, Rebuilt, Scope, Snapshot, Special, Variable, site_of};
use crate::runtime::iterators;
use crate::stats::{self, Path};
use crate::tier1::{self, Generation, Jit, Pair, Unit};
use crate::vm::layout::*;
use crate::vm::{self, ControlFrame, Ec, Env, Value, sys};

/// The frames of a region that is being left.
struct Frames {
    ec: Ec,
    root: ControlFrame,
    base: *mut Value,
    /// From the root inwards.
    chain: Vec<Activation>,
    /// With the bits of each value.
    snapshot: Snapshot<u64>,
}

/// Returns a value and the code to go on at with it, and replaces the saved return address with the new `rsp`.
///
/// # Safety
/// Only the deopt routine may call this.
pub unsafe extern "C" fn deopt(
    ec: Ec,
    base: *mut Value,
    registers: *mut SavedRegisters,
    root: ControlFrame,
) -> Pair<Value, usize> {
    // SAFETY: the region's spill slots follow the saved registers, and its exit describes the frames.
    let (point, inlined) = unsafe {
        let (generation, id, number, frame_size, frames) = tier1::read(|jit| {
            let call = jit.space.region.offset((*registers).return_address - PATCH_SIZE);
            let (id, number) = jit.regions.exit_at(call).expect("only an exit calls the routine");
            let region = &jit.regions[id];
            let spill_slots =
                std::slice::from_raw_parts(registers.add(1).cast::<u64>(), region.exits.frame_size / WORD as usize);
            let read = |location: Location| (*registers).locate(location, spill_slots, &region.exits.constants);
            let snapshot = region.exits.snapshots.get(number as usize).map(read);
            let site = site_of(&region.activations, snapshot.point.activation, snapshot.point.pc);
            findings::note(Cause::Deopt(snapshot.point.reason), site.iseq, site.pc);
            let callers =
                |&id: &ActivationId| (id != ActivationId::ROOT).then(|| region.activations[id.index()].caller);
            let ids = std::iter::successors(Some(snapshot.point.activation), callers);
            let mut chain: Vec<Activation> = ids.map(|id| region.activations[id.index()]).collect();
            chain.reverse();
            (jit.generation, id, number, region.exits.frame_size, Frames { ec, root, base, chain, snapshot })
        });
        frames.complete();
        (*registers).return_address = registers.add(1) as usize + frame_size;
        count(ec, generation, id, number, frames.snapshot.point.reason);
        (frames.snapshot.point, frames.chain.len() - 1)
    };

    // SAFETY: nothing here is owned any more, and each caller has room for its callee's result.
    unsafe {
        if point.after_c_method && vm::c_calls_are_traced() {
            tier1::fire_owed_return(ec);
        }
        for _ in 0..inlined {
            let Pair(value, thrown) = tier1::run_frame(ec);
            if value == Value::UNDEF || thrown != 0 {
                let routines = tier1::read(|jit| jit.space.routines);
                return Pair(value, routines.address(if thrown != 0 { routines.throw } else { routines.unwind }));
            }
            ec.frame().push(value);
        }
    }
    Pair(Value::UNDEF, tier1::code_for(root, false))
}

impl Frames {
    /// Values in registers and spill slots are on the machine stack meanwhile, so the collector keeps them in place.
    /// It runs only once the frames are whole, with nil for each object that is still to be made.
    unsafe fn complete(&self) {
        let Point { pushed, pc, depth, .. } = self.snapshot.point;
        // SAFETY: the region's entry has checked that the stack has room for all its frames.
        unsafe {
            self.root.inner(pushed - 1).forget_virtual_frames();
            for (level, activation) in self.chain.iter().enumerate().skip(usize::from(pushed) - 1) {
                if level >= pushed.into() {
                    self.push(level as u8, activation);
                }
                let (pc, depth) = self.chain.get(level + 1).map_or((pc, depth), |callee| (callee.resume, callee.below));
                let frame = self.root.inner(level as u8);
                if activation.iseq.is_some() {
                    frame.set_pc(pc)
                } else {
                    frame.set_private_pc(iterators::continuation())
                }
                frame.set_sp(self.base.add(usize::from(activation.base + depth)));
            }
            self.write_all(|kept| if let Kept::Value(bits) = kept { Value::from_bits(bits) } else { Value::NIL });
            if !self.snapshot.objects.is_empty() {
                let objects = self.rebuild();
                self.write_all(|kept| resolve(kept, &objects));
                tier1::release_held();
            }
        }
    }

    unsafe fn push(&self, level: u8, activation: &Activation) {
        // SAFETY: the caller's promise. The frames that this one refers to have been pushed.
        unsafe {
            let special = match activation.special {
                Special::NoBlock => 0,
                Special::Symbol(symbol) => symbol.bits(),
                Special::Literal(owner, iseq) => self.root.inner(owner).capture(iseq).bits(),
                Special::Parent(parent) => self.root.inner(parent).env().address() as u64 | POINTER_TAG,
                Special::Given | Special::Unknown => {
                    match self.snapshot.values.iter().find(|entry| entry.0 == Variable::Special(level)) {
                        Some(&(_, Kept::Value(bits))) => bits,
                        _ => unreachable!("a snapshot has all of a virtual frame"),
                    }
                }
            };
            let count = activation.iseq.map_or(0, |iseq| iseq.local_count()) + ENV_WORDS as usize;
            let env = [activation.method.bits(), special, activation.flags.into()];
            self.ec.push_bare_frame(
                activation.iseq,
                Value::NIL,
                env,
                self.base.add(usize::from(activation.base) - count),
            );
        }
    }

    unsafe fn env(&self, scope: Scope) -> Env {
        match scope {
            // SAFETY: every frame has been pushed.
            Scope::Frame(level) => unsafe { self.root.inner(level) }.env(),
            Scope::Outer(level) => self.root.env().outer(level.into()),
            Scope::Given(level) => {
                self.root.env().block_handler().as_literal().expect("the entry checked").env().outer(level.into())
            }
        }
    }

    unsafe fn write_all(&self, value_of: impl Fn(Kept<u64>) -> Value) {
        for &(variable, kept) in &self.snapshot.values {
            let value = value_of(kept);
            // SAFETY: the snapshot names variables that these frames have.
            unsafe {
                match variable {
                    Variable::Special(_) => {}
                    Variable::Stack(level, index) => {
                        self.base.add(usize::from(self.chain[usize::from(level)].base + index)).write(value)
                    }
                    Variable::Local(scope, index) => {
                        sys::rb_vm_env_write(self.env(scope), -(i32::from(index) + ENV_WORDS), value)
                    }
                    Variable::Receiver(level) => {
                        let frame = self.root.inner(level);
                        frame.set_receiver(value);
                        if self.chain[usize::from(level)].keeps_receiver_on_stack() {
                            frame.caller().sp().write(value);
                        }
                    }
                }
            }
        }
    }

    /// The objects that the region did without. They are held until the caller releases them.
    unsafe fn rebuild(&self) -> Vec<Value> {
        let float = |bits| sys::rb_float_new(f64::from_bits(bits));
        // SAFETY: each object's words are filled at once, first with nil.
        unsafe {
            let make = |object: &Rebuilt<u64>| match *object {
                Rebuilt::Float(bits) | Rebuilt::Either(bits, QUNDEF) => float(bits),
                Rebuilt::Either(_, other) => Value::from_bits(other),
                Rebuilt::Object(ref blank, ref fields) => {
                    stats::count_path(Path::RebuiltObject);
                    let object = blank.allocate();
                    (0..fields.len()).for_each(|index| object.fill(index, Value::NIL));
                    object
                }
            };
            let objects: Vec<Value> =
                self.snapshot.objects.iter().map(make).inspect(|&object| tier1::hold(object)).collect();
            for (object, &made) in self.snapshot.objects.iter().zip(&objects) {
                if let Rebuilt::Object(_, fields) = object {
                    fields.iter().enumerate().for_each(|(index, &field)| made.fill(index, resolve(field, &objects)));
                }
            }
            objects
        }
    }
}

unsafe fn resolve(kept: Kept<u64>, objects: &[Value]) -> Value {
    match kept {
        // SAFETY: the caller's promise that the bits are a value's.
        Kept::Value(bits) => unsafe { Value::from_bits(bits) },
        Kept::Rebuilt(index) => objects[usize::from(index)],
    }
}

fn count(ec: Ec, generation: Generation, id: RegionId, exit: u32, reason: Reason) {
    stats::count_deopt(reason);
    match reason {
        Reason::Injected => tier1::read(Jit::wind_failing_guards),
        Reason::Invalidated | Reason::StackLimit => {}
        // One that is masked stays pending, and would be met again at once.
        Reason::Interrupt if ec.is_interrupted() => {}
        // Another Ractor may have collected code meanwhile.
        _ => tier1::write(|jit| {
            if jit.generation == generation {
                jit.lose_bet(id, exit);
            }
        }),
    }
}

impl Jit {
    /// The sequence is the same in every run, so that a failure can be repeated.
    fn wind_failing_guards(&self) {
        static TURNS: AtomicU64 = AtomicU64::new(0);
        let scrambled = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, TURNS.fetch_add(1, Relaxed));
        let mean = u64::from(self.options.fail_guards.unwrap_or(1));
        self.space.region.counter(0).store(1 + (scrambled % (2 * mean - 1)) as i32, Relaxed);
    }

    /// Drops a region that has lost too many. The profile tells the next one which they were.
    fn lose_bet(&mut self, id: RegionId, exit: u32) {
        let region = &mut self.regions[id];
        if region.state == State::Dropped {
            return;
        }
        region.lost += 1;
        region.losing_exits.extend(Some(exit).filter(|exit| !region.losing_exits.contains(exit)));
        if region.lost < region.patience {
            return;
        }
        let mut failures = Vec::new();
        for exit in std::mem::take(&mut region.losing_exits) {
            let point = region.exits.snapshots.get(exit as usize).point;
            let failure = (site_of(&region.activations, point.activation, point.pc), point.reason);
            failures
                .extend(Some(failure).filter(|failure| failure.1 != Reason::Unreached && !failures.contains(failure)));
        }
        for (site, reason) in failures {
            Unit::of(site.iseq).inspect(|unit| unit.profile().borrow_mut().note_failure(site, reason));
        }
        self.drop_region(id);
    }
}
