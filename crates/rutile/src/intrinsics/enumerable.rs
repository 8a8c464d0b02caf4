//! Enumerable, for an Array or a Range whose `each` is the VM's own.

use super::{array, range, slices};
use crate::lower::intrinsic::*;
use vm::Core;

pub const ROWS: &[Row] = &[
    framed("each_slice", 1, Framed::Unary(slices::each_slice)).given(Blocks::Literal),
    looping("each_with_index", 0, ARRAY, Sink::WithIndex),
    looping("each_with_object", 1, ARRAY, Sink::WithObject),
    looping("inject", 0, ARRAY, Sink::Inject).or_named(&["reduce"]),
    looping("inject", 1, ARRAY, Sink::Inject).or_named(&["reduce"]),
    looping("filter_map", 0, ARRAY, Sink::FilterMap),
    looping("flat_map", 0, ARRAY, Sink::FlatMap).or_named(&["collect_concat"]),
    looping("find", 0, ARRAY, Sink::Find).or_named(&["detect"]).only_if(!vm::abi::ARRAY_HAS_FIND),
    looping("partition", 0, ARRAY, Sink::Partition),
    looping("group_by", 0, ARRAY, Sink::GroupBy),
    looping("min_by", 0, ARRAY, Sink::MinBy),
    looping("max_by", 0, ARRAY, Sink::MaxBy),
    looping("each_with_index", 0, RANGE, Sink::WithIndex),
    looping("each_with_object", 1, RANGE, Sink::WithObject),
    looping("inject", 0, RANGE, Sink::Inject).or_named(&["reduce"]),
    looping("inject", 1, RANGE, Sink::Inject).or_named(&["reduce"]),
    looping("map", 0, RANGE, Sink::Map).or_named(&["collect"]),
    looping("select", 0, RANGE, Sink::Select).or_named(&["filter", "find_all"]),
    looping("filter_map", 0, RANGE, Sink::FilterMap),
    looping("flat_map", 0, RANGE, Sink::FlatMap).or_named(&["collect_concat"]),
    looping("reject", 0, RANGE, Sink::Reject),
    looping("find", 0, RANGE, Sink::Find).or_named(&["detect"]),
    looping("any?", 0, RANGE, Sink::Any),
    looping("all?", 0, RANGE, Sink::All),
    looping("none?", 0, RANGE, Sink::None),
];

const ARRAY: Source = array::ITEMS.through_each(Core::Array);
const RANGE: Source = range::SPAN.through_each(Core::Range);
