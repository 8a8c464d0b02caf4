//! Running code: contexts, frames, environments and scopes, raising, and what debuggers and profilers see of them.

mod env;
mod error;
mod frame;
pub mod inspector;
mod profiling;
mod recursion;
pub mod reentry;
mod scope;
mod sighting;
mod specials;
mod stacks;
mod tags;
mod throws;
mod virtual_frames;

pub use error::{raise_stack_overflow, raise_type_error, unless_out_of_memory, warn};
pub use frame::FrameStart;
pub use profiling::{Profiled, ProfiledStack, profile_frames};
pub use recursion::is_outside_guarded_call;
pub use sighting::{Owner, Sighting, sightings};
pub use specials::{LastMatch, clear_last_match};
pub use stacks::{innermost_iseqs, running_iseqs, scan_stacks};
pub use tags::{EntryTag, TagLayout, jump};
pub use throws::{Obstacle, Throw, ThrowData};
pub use virtual_frames::{Home, INLINED, STARTED, VIRTUAL, VirtualFrame, VirtualFrames};
