//! Hash.

use super::Row;
use crate::ir::{Comparison, Val};
use crate::lower::builder::Builder;
use crate::runtime::helper;

pub const ROWS: &[Row] = &[
    ("length", 0, |b, hash, _| Ok(size(b, hash))),
    ("size", 0, |b, hash, _| Ok(size(b, hash))),
    ("empty?", 0, |b, hash, _| Ok(is_empty(b, hash))),
];

fn size(b: &mut Builder, hash: Val) -> Val {
    let count = b.call(helper::rb_hash_size_num, [hash]);
    b.tag(count)
}

fn is_empty(b: &mut Builder, hash: Val) -> Val {
    let count = b.call(helper::rb_hash_size_num, [hash]);
    let test = b.compare_with(count, Comparison::Equal, 0);
    b.boolean(test)
}
