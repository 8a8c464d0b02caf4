//! From a context to the machine code of one block version.

use std::io;

use crate::engine::Compilation;
use crate::engine::code::{Destination, Stub};
use crate::host::fault;
use crate::lower;
use crate::observe::Piece;
use backend::{Assembled, Branch, CodeOffset, Patchable, patch};
use ir::{FrameState, Place};

/// New code, in the making.
pub struct DraftBlock {
    pub start: CodeOffset,
    pub bytes: Vec<u8>,
    pub branches: Vec<(CodeOffset, Branch)>,
}

impl DraftBlock {
    pub fn at(start: CodeOffset) -> Self {
        Self { start, bytes: Vec::new(), branches: Vec::new() }
    }

    pub fn end(&self) -> CodeOffset {
        self.start + self.bytes.len()
    }
}

/// Returns where the block starts.
pub fn block(
    compilation: &mut Compilation,
    to: Destination,
    state: &FrameState<Place>,
    is_shared: bool,
    draft: &mut DraftBlock,
) -> io::Result<CodeOffset> {
    let (iseq, start) = (compilation.iseq, draft.end());
    if is_shared
        && !state.after_c_method
        && let Some(counter) = compilation.engine.counter_for(iseq, to)
    {
        let code = &mut compilation.engine.code;
        code.space.reserve_stubs(1)?;
        let hot = code.space.add_stub(Stub::Hot(code.next_block()));
        draft.bytes.extend(patch::counter(code.space.pages.start(), start, counter, Patchable(hot)));
    }
    let function = lower::lower_block(compilation, iseq, to.pc, state);
    fault::stage("tier1_lower");
    assemble(compilation, Piece::Block(&function), to, draft)?;
    draft.bytes.extend(patch::padding(start..draft.end()));
    Ok(start)
}

pub fn assemble(
    compilation: &mut Compilation,
    piece: Piece<'_>,
    to: Destination,
    draft: &mut DraftBlock,
) -> io::Result<()> {
    let (Piece::Glue(function) | Piece::Block(function)) = piece else { unreachable!("tier 2 makes regions") };
    if cfg!(debug_assertions) {
        ir::verify(function)
            .unwrap_or_else(|problem| panic!("{problem}\n{}\n{function}", compilation.iseq.describe(to.pc)));
    }
    compilation.engine.code.space.reserve_stubs(function.edge_count())?;
    let (buffer, expansion) = (compilation.engine.code.space.buffer(draft.end()), compilation.expansion());
    let Assembled { bytes, branches } = backend::assemble(function, buffer, &expansion, compilation);
    fault::stage("tier1_assemble");
    compilation.announce(piece, to.pc, draft.end(), &bytes);
    draft.bytes.extend(bytes);
    draft.branches.extend(branches);
    Ok(())
}
