//! What lowering needs from the tier that drives it.

use crate::ir::Slot;
use crate::vm::{CallData, Class, Env, Id, Iseq, Method, Pc, Value};

/// A fact about the VM that code may rest on, because a hook reports its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dependency {
    /// The lookups that found this method, or this lack of one, still do.
    Method(Method),
    /// No constant of this name has been defined, removed or hidden.
    Constant(Id),
    /// No instance of this class has been given a singleton class.
    NoSingleton(Class),
}

/// Samples are hints: whatever is built on one is guarded.
pub trait Oracle {
    /// What `slot` held at the start of the block.
    fn sample(&self, slot: Slot) -> Option<Value>;
    /// What a local held then, by bytecode's index and level.
    fn local(&self, index: u32, level: u32) -> Value;
    /// The environment of a frame that runs this block.
    fn env(&self) -> Env;
    /// Keeps a sample alive and in place while the block is compiled.
    fn hold(&mut self, sample: Value);

    /// Keeps an object alive and in place for as long as the code. Every object enters code through here.
    fn keep(&mut self, object: Value);
    /// Has the block invalidated when the fact ends. False if the code may not rest on it.
    fn depend(&mut self, dependency: Dependency) -> bool;
    /// Whether only this ISEQ, and blocks that it is passing, can reach its locals. If that ends, so does all its code.
    fn has_private_locals(&self) -> bool;
    /// Whether Ractors are not in use. If that ends, so does all code, as it does when a basic operator is redefined.
    fn is_single_ractor(&self) -> bool;

    /// Has every call at `pc` go through the VM's cache from now on, whatever its receiver. What a refined method
    /// resolves to can depend on what that cache saw last.
    fn leave_to_vm(&mut self, pc: Pc);
    fn leaves_to_vm(&self, pc: Pc) -> bool;
    /// Fills the VM's cache for a call of a leaf primitive, as running it would.
    fn warm(&mut self, site: CallData, receiver: Value);

    /// Whether code should test the claims made about helpers and core methods.
    fn checks_claims(&self) -> bool;
    /// The address of a count of instructions run, if code should keep one.
    fn instruction_counter(&self) -> Option<usize>;

    /// Whether several paths lead to `pc`.
    fn is_join(&self, pc: Pc) -> bool;
    /// Which copy of an iterator's code to call with this block, so that its `yield` sees few blocks.
    fn copy_for(&mut self, iterator: Iseq, block: Iseq) -> u16;
}
