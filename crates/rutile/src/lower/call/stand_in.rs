//! C methods whose common case our own code does faster. It runs under the method's frame, and is given the method's
//! function, after its arguments, for every other case.

use super::site::{Block, Site};
use crate::lower::core;
use crate::observe::stats::{self, Intrinsic, Path};
use crate::runtime::helper;
use ir::Callee;
use vm::{Core, Method};

/// A method, the calls of it that are taken, and the function for those.
type Row = (Core, &'static str, Calls, fn() -> Callee);

#[derive(Clone, Copy)]
enum Calls {
    /// A name and any arguments, but no block.
    Sending,
    Unary,
    /// A pattern, and a replacement or a block.
    Replacing,
    /// A block alone.
    Iterating,
}

const ROWS: &[Row] = &[
    (Core::Kernel, "public_send", Calls::Sending, || helper::public_send.callee()),
    (Core::Kernel, "!~", Calls::Unary, || helper::mismatch.callee()),
    (Core::Regexp, "===", Calls::Unary, || helper::case_match.callee()),
    (Core::Regexp, "match", Calls::Unary, || helper::find_match.callee()),
    (Core::String, "gsub", Calls::Replacing, || helper::substitute.callee()),
    (Core::String, "gsub!", Calls::Replacing, || helper::substitute_in_place.callee()),
    (Core::Hash, "each", Calls::Iterating, || helper::hash_each.callee()),
    (Core::Hash, "each_pair", Calls::Iterating, || helper::hash_each.callee()),
    (Core::Hash, "each_key", Calls::Iterating, || helper::hash_each_key.callee()),
    (Core::Hash, "each_value", Calls::Iterating, || helper::hash_each_value.callee()),
];

impl Calls {
    fn include(self, site: &Site) -> bool {
        matches!(
            (self, site.arguments.len(), site.block),
            (Self::Sending, 1.., Block::None)
                | (Self::Unary, 1, _)
                | (Self::Replacing, 2, _)
                | (Self::Replacing, 1, Block::Literal(..))
                | (Self::Iterating, 0, Block::Literal(..))
        )
    }
}

pub fn intrinsics() -> impl Iterator<Item = Intrinsic> {
    ROWS.iter().map(|&(owner, name, ..)| Intrinsic::StandIn(owner, name))
}

pub fn find(site: &Site, method: Method) -> Option<(Callee, Path)> {
    let &(owner, name, calls, callee) =
        ROWS.iter().find(|&&(owner, name, calls, _)| calls.include(site) && core::is(method, owner, name))?;
    stats::count_intrinsic(Intrinsic::StandIn(owner, name));
    Some((callee(), if matches!(calls, Calls::Iterating) { Path::Iterator } else { Path::StandIn }))
}
