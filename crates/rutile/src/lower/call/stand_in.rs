//! C methods whose common case our own code does faster. It runs under the method's frame, and is given the method's
//! function, after its arguments, for every other case.

use super::site::{Block, Site};
use crate::ir::Callee;
use crate::lower::core;
use crate::runtime::helper;
use crate::vm::{Core, Method};

pub fn find(site: &Site, method: Method) -> Option<Callee> {
    let is = |owner, name| core::is(method, owner, name);
    Some(match (site.arguments.len(), site.block) {
        (1.., Block::None) if is(Core::Kernel, "public_send") => helper::public_send.callee(),
        (1, _) if is(Core::Regexp, "===") => helper::case_match.callee(),
        (1, _) if is(Core::Regexp, "match") => helper::find_match.callee(),
        (2, _) | (1, Block::Literal(..)) if is(Core::String, "gsub") => helper::substitute.callee(),
        (2, _) | (1, Block::Literal(..)) if is(Core::String, "gsub!") => helper::substitute_in_place.callee(),
        (0, Block::Literal(..)) if is(Core::Hash, "each") || is(Core::Hash, "each_pair") => helper::hash_each.callee(),
        (0, Block::Literal(..)) if is(Core::Hash, "each_key") => helper::hash_each_key.callee(),
        (0, Block::Literal(..)) if is(Core::Hash, "each_value") => helper::hash_each_value.callee(),
        _ => return None,
    })
}
