//! The recording that `rutile explain` makes its page from.

use super::Compiled;
use crate::options::Options;

pub fn start(_: &Options) {}

pub fn compiled(_: &Options, _: Compiled<'_>) {}
