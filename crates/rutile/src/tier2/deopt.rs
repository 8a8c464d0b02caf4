//! Deoptimization: making the frames of a region what the interpreter would have had.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::engine::code::{Generation, RegionId};
use crate::engine::{self, Engine, held, settings};
use crate::observe;
use crate::observe::stats::{self, Path};
use crate::runtime::iterators;
use backend::SavedRegisters;
use ir::{Activation, ActivationId, Kept, Point, Reason, Rebuilt, Scope, Snapshot, Special, UNMADE, Variable, site_of};
use vm::abi::*;
use vm::{ControlFrame, Ec, Env, Value, sys};

/// The frames of a region that is being left, or of one call of a frameless region.
struct RegionFrames {
    ec: Ec,
    root: ControlFrame,
    base: *mut Value,
    /// From the root inwards.
    chain: Vec<Activation>,
    /// With the bits of each value.
    snapshot: Snapshot<u64>,
    /// The depth of the innermost frame that the VM has already.
    real: u8,
}

/// Makes the frames whole. Returns where the innermost stands, and how many of them there are above the root. The routine is
/// told to drop the region's native frames.
///
/// # Safety
/// The arguments must be those that a region's exit gave to the deoptimization routine.
pub unsafe fn deoptimize(
    ec: Ec,
    base: *mut Value,
    registers: *mut SavedRegisters,
    root: ControlFrame,
) -> (Point, usize) {
    // SAFETY: the region's spill slots follow the saved registers, and its exits describe the frames.
    unsafe {
        let (exit, site, is_frameless, mut calls, size) = engine::read(|Engine { code, .. }| {
            let call = code.space.pages.offset((*registers).call_site());
            let (id, number) = code.regions.exit_at(call).expect("only an exit calls the routine");
            let region = &code.regions[id];
            let stack = |offset| registers.add(1).byte_add(offset).cast::<u64>().read();
            let (snapshots, size) = region.exits.unwind(number, &*registers, stack, |at| code.space.pages.offset(at));
            let site = site_of(&region.activations, snapshots[0].point.activation, snapshots[0].point.pc);
            let frames = |snapshot: Snapshot<u64>| {
                let (chain, real) = (chain_of(&region.activations, snapshot.point), snapshot.point.pushed - 1);
                RegionFrames { ec, root, base, chain, snapshot, real }
            };
            let calls: Vec<_> = snapshots.into_iter().rev().map(frames).collect();
            ((code.generation, id, number), site, region.exits.is_frameless, calls, size)
        });
        let point = calls[calls.len() - 1].snapshot.point;
        observe::deoptimized(site, point.reason);
        let added = if is_frameless { complete_frameless(&mut calls) } else { calls[0].complete_inlined() };
        calls.iter().for_each(|frames| frames.restore_objects());
        (*registers).drop_frame(size);
        count(ec, exit, point.reason);
        (point, added)
    }
}

/// The activations whose frames stand at this point, from the root inwards.
fn chain_of(activations: &[Activation], point: Point) -> Vec<Activation> {
    let callers = |&id: &ActivationId| (id != ActivationId::ROOT).then(|| activations[id.index()].caller);
    let mut chain: Vec<_> =
        std::iter::successors(Some(point.activation), callers).map(|id| activations[id.index()]).collect();
    chain.reverse();
    chain
}

/// Writes the frames of each call on top of those of the one before. Returns how many there are above the root.
unsafe fn complete_frameless(calls: &mut [RegionFrames]) -> usize {
    // SAFETY: the caller's promise is that these are the calls that are waiting, from the outermost.
    unsafe {
        calls[0].adopt_root();
        calls[0].complete(1);
        for frames in &mut calls[1..] {
            (frames.root, frames.base) = (frames.ec.frame(), frames.ec.frame().sp());
            frames.complete(1);
        }
    }
    calls.iter().map(|frames| frames.chain.len() - 1).sum::<usize>() - 1
}

impl RegionFrames {
    /// Returns how many frames there are above the root.
    unsafe fn complete_inlined(&self) -> usize {
        // SAFETY: the VM has the frames up to that one.
        unsafe {
            self.root.inner(self.real).forget_virtual_frames();
            self.complete(self.real);
        }
        self.chain.len() - 1
    }

    /// The outermost call of a frameless region has the root as its member, so that frame is not pushed again. Depths then
    /// count from the root's caller.
    unsafe fn adopt_root(&mut self) {
        let member = self.chain[1];
        // SAFETY: the root's locals end where its environment starts. A snapshot leaves out those that are nil.
        unsafe {
            let locals = member.code().map_or(0, |iseq| iseq.local_count());
            (1..=locals).for_each(|index| self.base.sub(ENV_WORDS as usize + index).write(Value::NIL));
            (self.root, self.base, self.real) = (self.root.caller(), self.base.wrapping_sub(member.base.into()), 1);
        }
        self.snapshot.values.retain(|&(variable, _)| variable != Variable::Receiver(1));
    }

    /// Pushes and places the frames from depth `first` on, with nil for each object that is still to be made.
    unsafe fn complete(&self, first: u8) {
        let Point { pc, depth, .. } = self.snapshot.point;
        // SAFETY: the region's entry has checked that the stack has room for all its frames.
        unsafe {
            for (level, activation) in self.chain.iter().enumerate().skip(first.into()) {
                if level > self.real.into() {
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
        }
    }

    /// This can run the collector, so all frames must be whole. Values in registers and spill slots are on the machine stack
    /// meanwhile, which keeps them in place.
    unsafe fn restore_objects(&self) {
        if !self.snapshot.objects.is_empty() {
            // SAFETY: the caller's promise.
            unsafe {
                let objects = self.rebuild();
                self.write_all(|kept| resolve(kept, &objects));
            }
            held::release();
        }
    }

    unsafe fn push(&self, level: u8, activation: &Activation) {
        // SAFETY: the caller's promise. The frames that this one refers to have been pushed.
        unsafe {
            let special = match activation.special {
                Special::NoBlock => 0,
                Special::Symbol(symbol) => symbol.bits(),
                Special::Literal(owner, iseq) => self.root.inner(owner).capture(iseq.open()).bits(),
                Special::Parent(parent) => self.root.inner(parent).env().address() as u64 | POINTER_TAG,
                Special::Given | Special::Unknown => {
                    match self.snapshot.values.iter().find(|entry| entry.0 == Variable::Special(level)) {
                        Some(&(_, Kept::Value(bits))) => bits,
                        _ => unreachable!("a snapshot has all of a virtual frame"),
                    }
                }
            };
            let count = activation.code().map_or(0, |iseq| iseq.local_count()) + ENV_WORDS as usize;
            let env = [activation.method.bits(), special, activation.flags.into()];
            self.ec.push_bare_frame(
                activation.code(),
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
                Rebuilt::Object { existing: Some(bits), .. } if bits != UNMADE as u64 => Value::from_bits(bits),
                Rebuilt::Object { ref blank, ref fields, .. } => {
                    stats::count_path(Path::RebuiltObject);
                    let object = blank.allocate();
                    (0..fields.len()).for_each(|index| object.fill(index, Value::NIL));
                    object
                }
            };
            let objects: Vec<Value> =
                self.snapshot.objects.iter().map(make).inspect(|&object| held::hold(object)).collect();
            for (object, &made) in self.snapshot.objects.iter().zip(&objects) {
                if let Rebuilt::Object { fields, existing, .. } = object
                    && existing.is_none_or(|bits| bits == UNMADE as u64)
                {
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

fn count(ec: Ec, (generation, id, exit): (Generation, RegionId, u32), reason: Reason) {
    match reason {
        Reason::Injected => engine::read(wind_failing_guards),
        Reason::Invalidated | Reason::StackLimit => {}
        // An interrupt that is masked stays pending, and would be met again at once.
        Reason::Interrupt if ec.is_interrupted() => {}
        // Another Ractor may have collected code meanwhile.
        _ => engine::write(|engine| {
            if engine.code.generation == generation {
                lose_bet(engine, id, exit);
            }
        }),
    }
}

/// The sequence of failures is the same in every run, so that one can be repeated.
fn wind_failing_guards(engine: &Engine) {
    static TURNS: AtomicU64 = AtomicU64::new(0);
    let scrambled = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, TURNS.fetch_add(1, Relaxed));
    let mean = u64::from(settings().fail_guards.unwrap_or(1));
    engine.counters.for_failing_guards().store(1 + (scrambled % (2 * mean - 1)) as i32, Relaxed);
}

/// Drops a region that has lost too many bets. The profile tells the next one which they were.
fn lose_bet(engine: &mut Engine, id: RegionId, exit: u32) {
    let Some(failures) = engine.code.regions[id].lose_bet(exit) else { return };
    for (site, reason) in failures.into_iter().filter(|&(_, reason)| reason != Reason::Unreached) {
        engine
            .units
            .get(site.iseq)
            .inspect(|unit| unit.profile().borrow_mut().note_failure(site, reason, engine.code.regions.life_of(id)));
    }
    engine.code.drop_region(id);
}
