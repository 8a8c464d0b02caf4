//! Ruby's objects: any value, classes, names, shapes, Arrays, Strings and Hashes.

mod array;
mod blank;
mod class;
mod fields;
mod hash;
mod id;
mod integer;
mod interning;
mod matches;
mod opaque;
mod reclass;
mod record;
mod regex;
mod shape;
mod string;
mod sum;
mod value;

pub use blank::Blank;
pub use fields::recall_slot;
pub use hash::{Eql, HashCode, Lookup, SmallHash, hashing};
pub use interning::Interned;
pub use matches::{MatchData, SpareRegisters};
pub use opaque::Opaque;
pub use regex::{Charset, SearchHints};
pub use string::{Bytes, Characters, Coding, Draft, LONGEST_EMBEDDED, Writable, copy_bytes};
pub use sum::Sum;
