//! What lowering needs from the tier that drives it.

use std::cell::RefCell;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::lower::intrinsic::IntrinsicTable;
use crate::lower::profile::{Answer, Profile, Subject};
use ir::Slot;
use vm::{CallData, Class, Env, Id, Iseq, Method, Pc, Value, VirtualFrames};

/// A fact about the VM that code may rest on, because a hook reports its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dependency {
    /// The lookups that found this method, or this lack of one, still do.
    Method(Method),
    /// No constant of this name has been defined, removed or hidden.
    Constant(Id),
    /// No instance of this class has been given a singleton class, or any other that a hook reports.
    NoSingleton(Class),
    /// This class has been given no allocator.
    Allocator(Class),
    /// The ISEQ's locals are as private as they were, no more of it is traced, and no more of its calls are left to the VM.
    Code(Iseq),
    /// The collector has not freed this object.
    Alive(Value),
}

impl Dependency {
    /// The object by whose address the dependency is known.
    pub fn key(self) -> Option<Value> {
        match self {
            Self::Method(method) => Some(method.value()),
            Self::NoSingleton(class) | Self::Allocator(class) => Some(class.value()),
            Self::Code(iseq) => Some(iseq.value()),
            Self::Alive(object) => Some(object),
            Self::Constant(_) => None,
        }
    }

    /// The dependency that ends when the object is freed. Code that names a method depends on its lookup already.
    pub fn on_life_of(object: Value) -> Self {
        object.as_method().map_or(Self::Alive(object), Self::Method)
    }
}

/// What tier 1 counts at an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tallied {
    /// Arriving there, if a branch leads to it.
    Arm,
    /// An answer other than the first, by a digest. Two that share one only share a count.
    Answer(u8),
}

impl Tallied {
    pub fn of(subject: Subject, answer: Answer) -> Self {
        Self::Answer((FxBuildHasher.hash_one((subject.first(), answer)) >> 8) as u8)
    }
}

/// The frame that is waiting for a block version. Samples are hints: whatever is built on one is guarded.
pub trait Samples {
    /// What `slot` held at the start of the block.
    fn sample(&self, slot: Slot) -> Option<Value>;
    /// What a local held at the start of the block, by bytecode's index and level.
    fn local(&self, index: u32, level: u32) -> Value;
    fn env(&self) -> Env;
    /// Fills the VM's cache for a call of a leaf primitive, as running it would.
    fn warm(&self, site: CallData, receiver: Value);
}

pub trait Oracle {
    /// The fast paths of core methods.
    fn intrinsics(&self) -> &'static IntrinsicTable;
    /// `None` for a region, which goes by profiles.
    fn samples(&self) -> Option<&dyn Samples>;
    /// `None` for an ISEQ that has no code, or if there is no tier 2.
    fn profile(&self, iseq: Iseq) -> Option<&RefCell<Profile>>;
    /// Which copy of its ISEQ's code is being compiled.
    fn copy(&self) -> u16;

    /// Whether the user lets this ISEQ be compiled. It is asked of one that is inlined without having code of its own.
    fn may_compile(&self, iseq: Iseq) -> bool;

    /// Keeps a sample alive and in place while the code is compiled.
    fn hold(&mut self, sample: Value);
    /// Keeps an object in place, and has the code invalidated when it is freed. Every object enters code through here.
    fn keep(&mut self, object: Value);
    /// Whether code may be specialised for a class. It may not where code has died too often, with classes perhaps.
    fn may_specialise_for(&self, class: Class) -> bool;
    /// Has the code invalidated when the fact ends. False if the code may not rest on it.
    fn depend(&mut self, dependency: Dependency) -> bool;

    /// Whether only this ISEQ, and blocks that it is passing, can reach its locals. If that ends, so does all its code.
    fn has_private_locals(&self, iseq: Iseq) -> bool;
    /// Whether Ractors are not in use. If that ends, so does all code, as it does when a basic operator is redefined.
    fn is_single_ractor(&self) -> bool;

    /// Has every call at `pc` go through the VM's cache from now on, whatever its receiver. What a refined method
    /// resolves to can depend on what that cache saw last.
    fn leave_to_vm(&mut self, iseq: Iseq, pc: Pc);
    fn leaves_to_vm(&self, iseq: Iseq, pc: Pc) -> bool;
    /// Notes that code may make the call at `pc` without the VM's cache.
    fn note_bypass(&mut self, iseq: Iseq, pc: Pc);
    /// Whether the VM's caches for this name may be stale. If that begins, the code that has bypassed them ends.
    fn is_unsettled(&self, name: Id) -> bool;

    /// Whether code should test the claims made about helpers and core methods.
    fn checks_claims(&self) -> bool;
    /// The address of a count of instructions run, if code should keep one.
    fn instruction_counter(&self) -> Option<usize>;

    /// Whether a region should tell profilers of its virtual frames.
    fn is_sampled(&self) -> bool;
    /// The address of an equal list, which lasts as long as the code.
    fn store_list(&mut self, list: VirtualFrames) -> usize;

    /// Whether several paths lead to `pc`.
    fn is_join(&self, iseq: Iseq, pc: Pc) -> bool;
    /// Whether a slot may be read from `pc` on. It is a hint.
    fn is_live(&self, iseq: Iseq, pc: Pc, slot: Slot) -> bool;
    /// Whether the ISEQ is called often enough to be worth inlining, even if it is not small.
    fn is_warm(&self, iseq: Iseq) -> bool;
    /// The address of a counter for this, unless it needs none. What the first run of a method or loop does is not counted.
    fn counter_for(&mut self, pc: Pc, what: Tallied) -> Option<usize>;
    /// How often this has happened for each run of the method or loop around it, if it has been counted for long enough.
    fn frequency(&self, iseq: Iseq, pc: Pc, what: Tallied) -> Option<f32>;
    /// Which copy of an iterator's code to call with this block, so that its `yield` sees few blocks.
    fn copy_for(&mut self, iterator: Iseq, block: Iseq) -> u16;
}
