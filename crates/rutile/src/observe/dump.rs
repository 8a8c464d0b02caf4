//! `--dump-ir` and `--dump-disasm`.

use super::{Compiled, Piece, Reports};

pub fn compiled(reports: &Reports, Compiled { iseq, pc, piece, address, bytes, .. }: Compiled<'_>) {
    let function = match piece {
        Piece::Glue(function) | Piece::Block(function) if reports.dump_ir => Some(function),
        _ => None,
    };
    if function.is_some() || reports.dump_disasm {
        crate::host::report(format_args!("{} {} @{:04}\n", piece.kind(), iseq.describe(pc), pc.0));
    }
    function.into_iter().for_each(|function| crate::host::report(format_args!("{function}")));
    if reports.dump_disasm {
        crate::host::report(format_args!("{}", backend::disassemble(bytes, address)));
    }
}
