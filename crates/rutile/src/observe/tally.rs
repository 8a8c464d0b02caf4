//! The counts that only `RubyVM::YJIT.runtime_stats` shows.

use super::{Compiled, Source};
use crate::ir::{EdgeKind, Op};
use crate::stats::Detail;
use crate::tier1::Unit;
use crate::vm::layout::BUILTIN_INLINE_BLOCK;

/// A block is not yet among its unit's versions.
pub fn compiled(Compiled { iseq, pc, source, .. }: Compiled<'_>) {
    let function = match source {
        Source::Glue(_) => return,
        Source::Region(graph) => &graph.code,
        Source::Block(function) => {
            Detail::Places.add(Unit::of(iseq).is_some_and(|unit| unit.versions(pc, 0).is_empty()).into());
            Detail::IteratorBlocks.add(iseq.has_builtin_attribute(BUILTIN_INLINE_BLOCK).into());
            function
        }
    };
    Detail::Branches.add(function.edge_count() as u64);
    Detail::Contexts.add(function.edge_count() as u64 + u64::from(matches!(source, Source::Block(_))));
    for (_, inst) in function.insts() {
        if let Op::CallRuby { entry, .. } = inst.op
            && let EdgeKind::Call(_, copy) = function[entry].kind
        {
            Detail::MostCopies.set(Detail::MostCopies.get().max(copy.into()));
        }
    }
}

/// A cause is known by a phrase in it.
pub fn invalidated(cause: &str, count: u64) {
    const KINDS: [(&str, Detail); 7] = [
        ("method", Detail::InvalidatedByMethod),
        ("constant", Detail::InvalidatedByConstant),
        ("singleton", Detail::InvalidatedBySingleton),
        ("local variables", Detail::InvalidatedByEscape),
        ("operator", Detail::InvalidatedByOperator),
        ("Ractor", Detail::InvalidatedByRactor),
        ("tracing", Detail::InvalidatedByTracing),
    ];
    KINDS.iter().find(|(phrase, _)| cause.contains(phrase)).inspect(|(_, kind)| kind.add(count));
}
