//! Struct. Its members' readers and writers are kinds of method of their own, in `lower::record`.

use crate::lower::intrinsic::*;
use crate::lower::record::{bet_writable, layout_of, members};
use crate::lower::{Builder, Try, need, require};
use ir::{Area, Val};
use vm::Value;
use vm::abi::*;

pub const ROWS: &[Row] = &[inline("initialize", 0, initialize).or_more()];

/// Declines unless there is a value for each member.
fn initialize(b: &mut Builder, record: Val, values: &[Val]) -> Try<Val> {
    let class = b.class_of(record)?;
    require(need(layout_of(class))?.0.members() == values.len() && class.takes_members_in_order())?;
    bet_writable(b, record)?;
    let values: Vec<Val> = values.iter().map(|&value| b.boxed(value)).collect();
    let members = members(b, record)?;
    for (value, index) in values.into_iter().zip(0..) {
        b.store_in(record, members.at(index * WORD).within(Area::Field), value);
    }
    Ok(b.constant(Value::NIL))
}
