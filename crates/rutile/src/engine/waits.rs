//! Changing how long the interpreter runs an ISEQ before it asks for code.

use vm::Iseq;

/// For how many calls and turns a suspended ISEQ has no entry.
const SUSPENSION: u32 = 1024;

/// For an ISEQ that something hot runs within. Its next call or turn asks for code.
pub fn hasten(iseq: Iseq) {
    if !iseq.has_entry() && iseq.is_counted() {
        iseq.wait(1);
    }
}

/// Leaves an ISEQ to the interpreter for a while.
pub fn suspend(iseq: Iseq) {
    iseq.clear_entries();
    iseq.wait(SUSPENSION);
}
