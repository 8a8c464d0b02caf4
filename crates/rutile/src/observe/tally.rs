//! The counts that only `RubyVM::YJIT.runtime_stats` shows.

use super::stats::Detail;
use super::{Change, Compiled, Piece};
use ir::{EdgeKind, Op};
use vm::abi::BUILTIN_INLINE_BLOCK;

pub fn compiled(Compiled { iseq, piece, is_first, .. }: Compiled<'_>) {
    let function = match piece {
        Piece::Glue(_) => return,
        Piece::Region(graph) => &graph.code,
        Piece::Block(function) => {
            Detail::Places.add(is_first.into());
            Detail::IteratorBlocks.add(iseq.has_builtin_attribute(BUILTIN_INLINE_BLOCK).into());
            function
        }
    };
    Detail::Branches.add(function.edge_count() as u64);
    Detail::Contexts.add(function.edge_count() as u64 + u64::from(matches!(piece, Piece::Block(_))));
    for (_, inst) in function.insts() {
        if let Op::CallRuby { entry, .. } = inst.op
            && let EdgeKind::Call(_, copy) = function[entry].kind
        {
            Detail::MostCopies.set(Detail::MostCopies.get().max(copy.into()));
        }
    }
}

pub fn invalidated(change: Change, count: u64) {
    let detail = match change {
        Change::Method | Change::RefinedCall => Detail::InvalidatedByMethod,
        Change::Constant => Detail::InvalidatedByConstant,
        Change::Singleton => Detail::InvalidatedBySingleton,
        Change::Escape => Detail::InvalidatedByEscape,
        Change::Operator => Detail::InvalidatedByOperator,
        Change::Ractor => Detail::InvalidatedByRactor,
        Change::Tracing => Detail::InvalidatedByTracing,
        Change::Allocator | Change::Referent => return,
    };
    detail.add(count);
}
