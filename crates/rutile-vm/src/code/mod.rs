//! Bytecode: ISEQs, their instructions and names, and what the VM keeps in them for a JIT.

mod counting;
mod decode;
mod halves;
mod iseq;
mod name;
mod payload;
mod start;

pub use counting::traced_branches;
pub(crate) use decode::learn_opcodes;
pub use decode::{Decoded, private_call};
pub use iseq::{Clause, IseqKind, Keywords, Params};
pub use name::{Name, Text};
pub use payload::{Mark, PAYLOAD_ADDRESS};
pub use start::{PlainBlock, Start};
