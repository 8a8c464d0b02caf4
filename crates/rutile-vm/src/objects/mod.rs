//! Ruby's objects: any value, classes, names, shapes, Arrays, Strings and Hashes.

mod array;
mod blank;
mod class;
mod hash;
mod id;
mod opaque;
mod reclass;
mod shape;
mod string;
mod sum;
mod value;

pub use blank::Blank;
pub use hash::Lookup;
pub use opaque::Opaque;
pub use string::Bytes;
pub use sum::Sum;
