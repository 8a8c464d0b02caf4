//! The IR as text, which `--dump-ir` prints and the tests of passes read.
//!
//! ```
//! let text = "\
//! b0()
//!   v0:Any = load [stack-32]
//!   guard v0 has shape 0x5 else deopt(shape) @0002 {s0 v0}
//!   v1:Any = load field[v0+16]
//!   v2:Any = call inspect(v1, #8) runs_ruby
//!   return v2
//! ";
//! assert_eq!(text.parse::<rutile_ir::Graph>().unwrap().to_string(), text);
//! ```
//!
//! | Text | Meaning |
//! | --- | --- |
//! | `3`, `1.5`, `nil`, `:name`, `<String>` | Ruby values |
//! | `#3`, `#1.5`, `&name`, `@0004` | a word, a double, a pointer and a pc |
//! | `=Point`, `Array=List` | an instance of exactly this class, after its layout unless that is plain or has the same name |
//! | `item[v1+v2*4-4].half` | an address, after its area unless that is the base's default, and before its width |
//! | `v1 is Array given Heap` | a test, with what is already known of its operand |
//! | `deopt(class) @0004 {l0 v1, s0 %0, %0 = float(v2)}` | a snapshot: its reason, pc, variables and rebuilt objects |
//! | `switch v1 to b1(#3, #5), b2` | each target with the bits that lead to it; the last is the default |
//!
//! The text has no addresses, and omits what only the back end and deoptimization need: safepoints, activations, size
//! classes and the depths of frames. A parsed region has defaults for those, so it is fit for the passes but not to run.

mod parse;
mod print;

use crate::data::{Comparison, Effect, Role};
use vm::Blank;
use vm::BuiltinType;
use vm::abi::{ARRAY_EMBEDDED, ARRAY_EMBEDDED_LENGTH_SHIFT};

/// A sign comes before those that it starts with.
const SIGNS: [(Comparison, &str); 6] = [
    (Comparison::Equal, "=="),
    (Comparison::LessOrEqual, "<="),
    (Comparison::Less, "<"),
    (Comparison::GreaterOrEqual, ">="),
    (Comparison::Greater, ">"),
    (Comparison::Below, "below"),
];

const ROLES: [(Role, &str); 2] = [(Role::Spares, "spares"), (Role::LooksUp, "looks_up")];
const EFFECTS: [(Effect, &str); 6] = [
    (Effect::None, "pure"),
    (Effect::Checks, "checks"),
    (Effect::Writes, "writes"),
    (Effect::Grows, "grows"),
    (Effect::Allocates, "allocates"),
    (Effect::RunsRuby, "runs_ruby"),
];

/// The flags of `new object`.
const NEW_OBJECT_FLAGS: u32 = Blank::OBJECT_FLAGS;

/// The flags of `new array length N`.
fn new_array_flags(length: u32) -> u32 {
    BuiltinType::ARRAY.0 | ARRAY_EMBEDDED | length << ARRAY_EMBEDDED_LENGTH_SHIFT
}

/// How the text spells a variant that has no table here.
fn lower_case(name: impl std::fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}
