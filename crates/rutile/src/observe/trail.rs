//! What is printed as code comes and goes.

use super::{Compiled, Source};
use crate::backend::machine;
use crate::findings::{self, Cause};
use crate::options::Options;
use crate::vm::{Ec, Pc};

pub fn start(_: &Options) {}

pub fn compiled(options: &Options, Compiled { iseq, pc, source, address, bytes }: Compiled<'_>) {
    let (kind, function) = match source {
        Source::Glue(function) => ("glue", Some(function)),
        Source::Block(function) => ("block", Some(function)),
        Source::Region(_) => ("region", None),
    };
    let function = function.filter(|_| options.dump_ir);
    if function.is_some() || options.dump_disasm {
        crate::report(format_args!("{kind} {} @{:04}\n", iseq.describe(pc), pc.0));
    }
    function.into_iter().for_each(|function| crate::report(format_args!("{function}")));
    if options.dump_disasm {
        crate::report(format_args!("{}", machine::disassemble(bytes, address)));
    }
}

pub fn invalidated(options: &Options, cause: &'static str, _: u64) {
    if options.stats
        && let Some((frame, pc)) = Ec::current().ruby_frame().and_then(|frame| Some((frame, frame.pc()?)))
    {
        findings::note(Cause::Invalidation(cause), frame.iseq(), Pc(pc.0.saturating_sub(1)));
    }
}
