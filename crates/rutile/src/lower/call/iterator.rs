//! Which C iterators have a stand-in in `runtime::iterators`.

use super::site::{Block, Site};
use crate::ir::{Callee, Type, Val};
use crate::lower::builder::Builder;
use crate::lower::{Stop, Try, core, require};
use crate::runtime::helper::{self, Helper};
use crate::stats::Path;
use crate::vm::{CFunction, Core, Method};

#[derive(Clone, Copy)]
enum StandIn {
    /// Takes the receiver.
    Always(Helper<2>),
    /// Takes the receiver and the C function, which it calls for receivers and blocks that it does not cover.
    Sometimes(Helper<3>),
    /// Takes the receiver and one argument, both fixnums.
    Counting(Helper<3>),
}

const STAND_INS: &[(Core, &[&str], StandIn)] = &[
    (Core::Array, &["each"], StandIn::Always(helper::array_each)),
    (Core::Array, &["each_index"], StandIn::Always(helper::array_each_index)),
    (Core::Array, &["map", "collect"], StandIn::Always(helper::array_map)),
    (Core::Array, &["select", "filter"], StandIn::Always(helper::array_select)),
    (Core::Array, &["reject"], StandIn::Always(helper::array_reject)),
    (Core::Array, &["find", "detect"], StandIn::Always(helper::array_find)),
    (Core::Array, &["find_index", "index"], StandIn::Always(helper::array_find_index)),
    (Core::Array, &["any?"], StandIn::Always(helper::array_any)),
    (Core::Array, &["all?"], StandIn::Always(helper::array_all)),
    (Core::Hash, &["each", "each_pair"], StandIn::Sometimes(helper::hash_each)),
    (Core::Range, &["each"], StandIn::Sometimes(helper::range_each)),
    (Core::Integer, &["upto"], StandIn::Counting(helper::integer_upto)),
    (Core::Integer, &["downto"], StandIn::Counting(helper::integer_downto)),
];

/// The function to call in place of the method's own, and its arguments.
pub fn stand_in(b: &mut Builder, site: &Site, method: Method, original: CFunction) -> Try<(Callee, Vec<Val>)> {
    require(matches!(site.block, Block::Literal(_)) && site.keywords.is_empty())?;
    let row = STAND_INS.iter().find(|(owner, names, _)| names.iter().any(|name| core::is(method, *owner, name)));
    let (ec, receiver) = (b.ec(), site.receiver());
    let call = match (row.map(|row| row.2), &site.arguments[..]) {
        (Some(StandIn::Always(helper)), []) => (helper.callee(), vec![ec, receiver]),
        (Some(StandIn::Sometimes(helper)), []) => {
            (helper.callee(), vec![ec, receiver, b.pointer(original.address, "function")])
        }
        (Some(StandIn::Counting(helper)), &[limit]) => {
            b.insist(receiver, Type::FIXNUM)?;
            b.insist(limit, Type::FIXNUM)?;
            (helper.callee(), vec![ec, receiver, limit])
        }
        _ => return Err(Stop::Decline),
    };
    b.count(Path::Iterator);
    Ok(call)
}
