//! What must be ready before code allocates, for a hook that watches it and for a NoMemoryError.
//!
//! Neither needs complete frames. Switching a hook on tells nobody, so code tests for one as it runs. A NoMemoryError
//! has no backtrace, so only handlers and shared variables can tell what the frames held. Only `malloc` raises one: the
//! VM ends the process if it finds no slot for an object.

use super::Builder;
use crate::lower::Try;
use ir::{Area, Op, Predicate, Reason, Scope, Test, Type, Val, Variable};
use vm::abi::*;

impl Builder<'_> {
    fn no_hook_watches(&mut self) -> Test {
        let events = self.pointer(vm::event_flags_address(), "events").at(0).within(Area::Hooks);
        !Test::that(Predicate::AnyBitAt(events, EVENT_NEW_OBJECT))
    }

    /// For code that makes an object under another frame, or at another time, than the interpreter would.
    pub fn bet_unwatched(&mut self) -> Try {
        if !self.is_unwatched {
            let test = self.no_hook_watches();
            self.bet(test, Reason::Tracing)?;
            self.is_unwatched = true;
        }
        Ok(())
    }

    /// The same for a region that has no other code for the instruction.
    pub fn bet_on_unwatched_allocation(&mut self) {
        let test = self.no_hook_watches();
        self.exit_unless(test, Reason::Tracing);
        self.is_unwatched = true;
    }

    fn expects_a_hook(&self) -> bool {
        vm::allocations_are_traced() || self.failures(Reason::Tracing) > 0
    }

    /// The collector does without virtual frames, but a hook on allocations would miss them.
    pub fn prepare_for_hooks(&mut self) {
        if !self.is_region() || self.is_unwatched {
            return;
        }
        if self.is_asking() && !self.expects_a_hook() { self.bet_on_unwatched_allocation() } else { self.show_frames() }
    }

    /// If a region did without this new object, an exit would make it at another line.
    pub fn keep_for_hooks(&mut self, object: Val) {
        if self.is_region() && !self.is_unwatched && self.expects_a_hook() {
            self.append(Op::Pin(object), Type::NOTHING);
        }
    }

    /// The innermost frame that could handle an exception now, and how much of its stack its handlers keep.
    fn innermost_handler(&self) -> Option<(u8, usize)> {
        let level = self.frame.level();
        (0..=level).rev().find_map(|depth| {
            // Of the VM's own iterators only `loop` has a handler, which lets all but StopIteration pass.
            let iseq = self.iseq_at(depth).filter(|iseq| !iseq.has_builtin_attribute(BUILTIN_INLINE_BLOCK))?;
            let pc = if depth == level { self.next } else { self.activation_at(depth + 1).resume };
            Some((depth, iseq.stack_kept_by_handlers(pc)?))
        })
    }

    /// Stores whatever the program can still see once a NoMemoryError has dropped the native frames.
    pub fn prepare_for_no_memory(&mut self) {
        let handler = self.innermost_handler();
        if let Some((depth, kept)) = handler {
            if usize::from(depth) >= self.frame.pushed {
                self.show_frames();
            }
            self.store_stack_of(depth, kept.min(self.frame.list[usize::from(depth)].stack.len()));
        }
        if !self.is_region() {
            return;
        }
        if handler.is_some() {
            self.unlist_virtual_frames();
        }
        let survives = |b: &Self, scope| match (scope, handler) {
            (Scope::Frame(depth), Some((innermost, _))) if depth <= innermost => true,
            _ => b.is_shared(scope),
        };
        for variable in self.frame.variables() {
            if matches!(variable, Variable::Local(scope, _) if survives(self, scope)) && !self.frame.is_stored(variable)
            {
                self.store_variable(variable);
            }
        }
    }
}
