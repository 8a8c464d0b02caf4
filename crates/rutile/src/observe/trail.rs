//! `--dump-ir` and `--dump-disasm`.

use super::{Compiled, Source};
use crate::backend::machine;
use crate::options::Options;

pub fn compiled(options: &Options, Compiled { iseq, pc, source, address, bytes }: Compiled<'_>) {
    let function = match source {
        Source::Glue(function) | Source::Block(function) if options.dump_ir => Some(function),
        _ => None,
    };
    if function.is_some() || options.dump_disasm {
        crate::report(format_args!("{} {} @{:04}\n", source.kind(), iseq.describe(pc), pc.0));
    }
    function.into_iter().for_each(|function| crate::report(format_args!("{function}")));
    if options.dump_disasm {
        crate::report(format_args!("{}", machine::disassemble(bytes, address)));
    }
}
