//! What must be ready before code allocates, for a hook that watches it and for a NoMemoryError.
//!
//! Neither needs complete frames. Switching a hook on tells nobody, so code tests for one as it runs. A NoMemoryError
//! has no backtrace, so only handlers and shared variables can tell what the frames held. Only `malloc` raises one: the
//! VM ends the process if it finds no slot for an object.

use super::Builder;
use crate::lower::Try;
use ir::{Area, Predicate, Reason, Test};
use vm::abi::*;

impl Builder<'_> {
    fn no_hook_watches(&mut self) -> Test {
        let events = self.pointer(vm::event_flags_address(), "events").at(0).within(Area::Hooks);
        !Test::that(Predicate::AnyBitAt(events, EVENT_NEW_OBJECT))
    }

    /// Bets that no hook watches allocations. Code must, if it makes an object under another frame, or at another time,
    /// than the interpreter would.
    pub fn bet_unwatched(&mut self) -> Try {
        if !self.is_unwatched {
            let test = self.no_hook_watches();
            self.bet(test, Reason::Tracing)?;
            self.is_unwatched = true;
        }
        Ok(())
    }

    /// Exits if a hook watches allocations. This serves an instruction that has no other code to fall back on.
    pub fn bet_on_unwatched_allocation(&mut self) {
        let test = self.no_hook_watches();
        self.exit_unless(test, Reason::Tracing);
        self.is_unwatched = true;
    }

    /// The innermost frame that could handle an exception now, and how much of its stack its handlers keep.
    pub fn innermost_handler(&self) -> Option<(u8, usize)> {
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
        self.mode.store_surviving_locals(self, handler.map(|(depth, _)| depth));
    }
}
