//! Machine code for a region: its blocks, then its slow paths, and then a call to the deopt routine for each exit.

use super::Size::Qword;
use super::emit::{Emitter, Places};
use super::*;
use crate::registers::{Allocated, Step};
use crate::snapshots::Snapshots;
use crate::{Assembled, CodeOffset, Label, Linker, Location};
use ir::{BlockId, End, Exit, Place, SnapshotId, Terminator, Val};
use vm::abi::WORD;

const LOOP_ALIGNMENT: usize = 32;

/// What the deopt routine needs to know of a region's code.
#[derive(Default)]
pub struct Exits {
    /// Where the calls start. Each is `PATCH_SIZE` long.
    pub start: u32,
    pub snapshots: Snapshots,
    pub constants: Vec<u64>,
    /// Where each checkpoint is, and the number of its exit.
    pub checkpoints: Vec<(CodeOffset, u32)>,
    /// Bytes of machine stack, for spill slots.
    pub frame_size: usize,
}

type SlowPath = Box<dyn FnOnce(&mut Assembler)>;

/// What the emitter keeps while it is in a region.
#[derive(Default)]
pub(super) struct RegionState {
    pub places: Vec<(Val, Place)>,
    pub exits: Exits,
    labels: Vec<Label>,
    pub slow_paths: Vec<SlowPath>,
}

pub fn assemble_region(
    region: &Allocated,
    origin: CodeOffset,
    routines: &Routines,
    linker: &mut dyn Linker,
) -> (Assembled, Exits) {
    let (graph, blocks) = (&region.graph, region.blocks());
    let frame_size = (region.spill_slots() * WORD as usize).next_multiple_of(16);
    let state = RegionState { exits: Exits { frame_size, ..Exits::default() }, ..RegionState::default() };
    let mut emitter = Emitter::new(&graph.code, Places::Region(state), origin, routines, linker);
    emitter.move_stack_pointer(Alu::Sub);

    // A block that only jumps on needs no code.
    let mut shortcuts: Vec<Option<BlockId>> = vec![None; graph.block_count()];
    for (block, steps) in
        blocks.iter().skip(1).filter(|(block, steps)| steps.len() == 1 && !region.cfg.is_header(*block))
    {
        if let (End::Goto(to, _), [_]) = (&graph[*block].end, &steps[..]) {
            shortcuts[block.index()] = Some(*to);
        }
    }
    let labels: Vec<Label> = shortcuts.iter().map(|_| emitter.asm.far_label()).collect();
    let label = |block: BlockId| {
        let last = std::iter::successors(Some(block), |block| shortcuts[block.index()]).last();
        labels[last.unwrap_or(block).index()]
    };

    let mut blocks = blocks.into_iter().filter(|(block, _)| shortcuts[block.index()].is_none()).peekable();
    while let Some((block, steps)) = blocks.next() {
        if region.cfg.is_header(block) && !graph[block].is_cold {
            emitter.asm.align(LOOP_ALIGNMENT);
        }
        emitter.asm.bind(label(block));
        for step in steps {
            match step {
                Step::Move(to, from) => emitter.move_between(to, from),
                Step::Run(value, places) => {
                    emitter.region().places = places;
                    match value {
                        Some(value) => emitter.op(value, &graph.code[value].op),
                        None => emitter.end(&graph[block].end, &label, blocks.peek().map(|(next, _)| label(*next))),
                    }
                }
            }
        }
    }

    let RegionState { mut exits, labels, slow_paths, .. } = std::mem::take(emitter.region());
    slow_paths.into_iter().for_each(|path| path(&mut emitter.asm));
    exits.start = emitter.asm.position().0;
    for label in labels {
        emitter.asm.bind(label);
        emitter.asm.call(routines.deopt.0);
    }
    exits.snapshots.shrink_to_fit();
    exits.constants.shrink_to_fit();
    exits.checkpoints.shrink_to_fit();
    (emitter.finish(), exits)
}

impl Emitter<'_> {
    pub fn region(&mut self) -> &mut RegionState {
        let Places::Region(state) = &mut self.places else { unreachable!("only a region has this operation") };
        state
    }

    fn move_stack_pointer(&mut self, op: Alu) {
        match self.region().exits.frame_size {
            0 => {}
            size => self.asm.alu_immediate(op, Qword, Reg::Rsp, size as i32),
        }
    }

    /// The number of an exit that takes the snapshot's values from where they are now.
    fn add_exit(&mut self, snapshot: SnapshotId) -> usize {
        let mut constants = std::mem::take(&mut self.region().exits.constants);
        let located = self.function[snapshot].map(|value| match (self.function.constant(value), self.place(value)) {
            (Some(constant), _) => {
                let known = constants.iter().rev().take(64).position(|&bits| bits == constant.bits() as u64);
                constants.extend(known.is_none().then_some(constant.bits() as u64));
                Location::Constant(
                    (constants.len() - 1 - known.unwrap_or(0)).try_into().expect("a region has fewer constants"),
                )
            }
            (_, Some(Place::Register(number))) => Location::Register(number),
            (_, Some(Place::FloatRegister(number))) => Location::FloatRegister(number),
            (_, Some(Place::Spill(number))) => Location::Spill(number),
            (_, place) => unreachable!("{value:?} is at {place:?}"),
        });
        self.region().exits.constants = constants;
        let number = self.region().exits.snapshots.add(located);
        if number == self.region().labels.len() {
            let label = self.asm.far_label();
            self.region().labels.push(label);
        }
        number
    }

    pub fn deopt_label(&mut self, snapshot: SnapshotId) -> Label {
        let number = self.add_exit(snapshot);
        self.region().labels[number]
    }

    /// Invalidation writes a jump over it.
    pub fn checkpoint(&mut self, exit: Exit) {
        let Exit::Deopt(snapshot) = exit else { unreachable!("only a region has checkpoints") };
        let (number, at) = (self.add_exit(snapshot), self.asm.position());
        self.region().exits.checkpoints.push((at, number as u32));
        self.asm.nop(PATCH_SIZE);
    }

    fn end(&mut self, end: &End, label: &dyn Fn(BlockId) -> Label, next: Option<Label>) {
        let go = |emitter: &mut Self, to: BlockId| {
            if Some(label(to)) != next {
                emitter.asm.jump(label(to));
            }
        };
        match *end {
            End::Goto(to, _) => go(self, to),
            End::If(test, [then, otherwise]) => {
                let (test, taken, other) =
                    if Some(label(then)) == next { (!test, otherwise, then) } else { (test, then, otherwise) };
                let condition = self.condition(test);
                self.asm.jump_if(condition, label(taken));
                go(self, other);
            }
            End::Switch(value, ref cases, ref targets) => {
                let (value, default) = (self.register(value, Reg::Rax), targets[targets.len() - 1]);
                self.search(value, cases, label(default), &|emitter, index| {
                    emitter.asm.jump_if(Condition::Equal, label(targets[index]))
                });
                go(self, default);
            }
            End::Deopt(snapshot) => {
                let exit = self.deopt_label(snapshot);
                self.asm.jump(exit);
            }
            End::Leave(ref terminator) => {
                terminator.operands().into_iter().for_each(|value| self.copy(Reg::Rax, value));
                self.move_stack_pointer(Alu::Add);
                match terminator {
                    Terminator::Return(_) => self.return_value(),
                    Terminator::Throw(_) => self.asm.jump(self.routines.throw),
                    _ => self.terminator(terminator),
                }
            }
        }
    }
}
