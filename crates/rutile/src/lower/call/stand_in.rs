//! C methods whose common case our own code does faster. It runs under the method's frame, and is given the method's
//! function, after its arguments, for every other case.

use super::site::{Block, Site};
use crate::ir::Callee;
use crate::lower::core;
use crate::runtime::helper;
use crate::stats::Path;
use crate::vm::{Core, Method};

pub fn find(site: &Site, method: Method) -> Option<(Callee, Path)> {
    let is = |owner, name| core::is(method, owner, name);
    let plain = |callee| Some((callee, Path::StandIn));
    let iterator = |callee| Some((callee, Path::Iterator));
    match (site.arguments.len(), site.block) {
        (1.., Block::None) if is(Core::Kernel, "public_send") => plain(helper::public_send.callee()),
        (1, _) if is(Core::Regexp, "===") => plain(helper::case_match.callee()),
        (1, _) if is(Core::Kernel, "!~") => plain(helper::mismatch.callee()),
        (1, _) if is(Core::Regexp, "match") => plain(helper::find_match.callee()),
        (2, _) | (1, Block::Literal(..)) if is(Core::String, "gsub") => plain(helper::substitute.callee()),
        (2, _) | (1, Block::Literal(..)) if is(Core::String, "gsub!") => plain(helper::substitute_in_place.callee()),
        (0, Block::Literal(..)) if is(Core::Hash, "each") || is(Core::Hash, "each_pair") => {
            iterator(helper::hash_each.callee())
        }
        (0, Block::Literal(..)) if is(Core::Hash, "each_key") => iterator(helper::hash_each_key.callee()),
        (0, Block::Literal(..)) if is(Core::Hash, "each_value") => iterator(helper::hash_each_value.callee()),
        _ => None,
    }
}
