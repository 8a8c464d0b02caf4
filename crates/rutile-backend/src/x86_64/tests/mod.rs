//! The encoder and the jumps, against a decoder.

mod encoder;
mod jumps;
