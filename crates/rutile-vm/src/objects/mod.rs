//! Ruby's objects: any value, classes, names, shapes, Strings and Hashes.

mod blank;
mod class;
mod hash;
mod id;
mod opaque;
mod reclass;
mod shape;
mod string;
mod value;

pub use blank::Blank;
pub use hash::Lookup;
pub use opaque::Opaque;
