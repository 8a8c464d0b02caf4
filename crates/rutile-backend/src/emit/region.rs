//! The code of a region: its blocks, then its slow paths, and then a call to the deoptimization routine for each exit.

use super::frameless::Body;
use super::{Assembled, Emitter, Expander, Linker, Places, SPILL_SLOT_SIZE};
use crate::interface::MacroAssembler;
use crate::machine::{Masm, PATCH_SIZE, RETURN_ADDRESS_SIZE, SavedRegisters};
use crate::operand::Register::{StackPointer, T0};
use crate::operand::{Arithmetic, Condition};
use crate::patch::{self, Patch};
use crate::registers::{Allocated, AllocatedStep};
use crate::snapshots::{Location, Snapshots};
use crate::target::{CodeOffset, Label};
use ir::Width::Word;
use ir::{BlockId, End, Exit, Place, Snapshot, SnapshotId, Terminator, Val};

/// The machine's stack pointer stays a multiple of this.
const STACK_ALIGNMENT: usize = 16;

/// What deoptimization and invalidation need to know of a region's code.
#[derive(Default)]
pub struct RegionExits {
    /// Where the exits start. They are a row of patches.
    pub start: CodeOffset,
    pub snapshots: Snapshots,
    constants: Vec<u64>,
    /// Where each checkpoint is, and the number of its exit.
    checkpoints: Vec<(CodeOffset, u32)>,
    /// Where each call that a frameless region makes of itself returns to, in order, and the number of its snapshot.
    returns: Vec<(CodeOffset, u32)>,
    /// Bytes of machine stack, for spill slots.
    frame_size: usize,
    pub is_frameless: bool,
}

impl RegionExits {
    /// The number of the exit that is there, if one is. `at` must not be before `start`.
    pub fn number_at(&self, at: CodeOffset) -> Option<u32> {
        Some(patch::number(self.start, at))
            .filter(|&number| number < self.snapshots.count())
            .map(|number| number as u32)
    }

    /// The snapshot of an exit, with the bits of each value, and after it that of each frameless call which is waiting. Also
    /// returns the bytes that their native frames take.
    ///
    /// `stack` reads the word so many bytes past the saved registers, and `offset_of` finds an address in the code space.
    pub fn unwind(
        &self,
        number: u32,
        registers: &SavedRegisters,
        stack: impl Fn(usize) -> u64,
        offset_of: impl Fn(usize) -> CodeOffset,
    ) -> (Vec<Snapshot<u64>>, usize) {
        let (mut snapshots, mut size, mut next) = (Vec::new(), 0, Some(number));
        while let Some(number) = next.take() {
            snapshots.push(self.snapshots.get(number as usize).map(|location| match location {
                Location::Register(index) => registers.word(index),
                Location::FloatRegister(index) => registers.double(index),
                Location::Spill(index) => stack(size + usize::from(index) * SPILL_SLOT_SIZE),
                Location::Constant(index) => self.constants[usize::from(index)],
            }));
            size += self.frame_size;
            if self.is_frameless {
                let at = offset_of(stack(size) as usize);
                next = self.returns.binary_search_by_key(&at, |it| it.0).ok().map(|index| self.returns[index].1);
                size += RETURN_ADDRESS_SIZE;
            }
        }
        (snapshots, size)
    }

    /// The patches that turn each checkpoint into a jump to its exit. The checkpoints are then forgotten.
    pub fn take_invalidations(&mut self) -> Vec<(CodeOffset, Patch)> {
        let jump = |(at, number)| (at, Patch::jump(at, patch::nth(self.start, number as usize)));
        std::mem::take(&mut self.checkpoints).into_iter().map(jump).collect()
    }

    /// The memory that this takes on the heap.
    pub fn bytes(&self) -> usize {
        let Self { snapshots, constants, checkpoints, returns, .. } = self;
        snapshots.bytes() + size_of_val(&constants[..]) + size_of_val(&checkpoints[..]) + size_of_val(&returns[..])
    }
}

type SlowPath = Box<dyn FnOnce(&mut Masm)>;

/// What the emitter keeps while it is in a region.
#[derive(Default)]
pub(super) struct RegionEmission {
    pub places: Vec<(Val, Place)>,
    exits: RegionExits,
    labels: Vec<Label>,
    pub slow_paths: Vec<SlowPath>,
    pub body: Option<Body>,
}

pub fn assemble_region(
    region: &Allocated,
    masm: Masm,
    expander: &dyn Expander,
    linker: &mut dyn Linker,
) -> (Assembled, RegionExits) {
    let graph = &region.graph;
    // Any other native call has left the stack aligned.
    let pushed = if graph.frameless.is_some() { RETURN_ADDRESS_SIZE } else { 0 };
    let frame_size = (region.spill_slots() * SPILL_SLOT_SIZE + pushed).next_multiple_of(STACK_ALIGNMENT) - pushed;
    let exits = RegionExits { frame_size, is_frameless: graph.frameless.is_some(), ..RegionExits::default() };
    let state = RegionEmission { exits, ..RegionEmission::default() };
    let mut emitter = Emitter::new(&graph.code, Places::Region(state), masm, expander, linker);
    match graph.frameless {
        Some(frameless) => emitter.start_body(frameless, frame_size),
        None => emitter.move_stack_pointer(Arithmetic::Sub),
    }

    // A block that only jumps on needs no code.
    let mut shortcuts: Vec<Option<BlockId>> = vec![None; graph.block_count()];
    for block in region.blocks().skip(1).filter(|&block| graph[block].insts.is_empty() && !region.cfg.is_header(block))
    {
        if let (End::Goto(to, _), [_]) = (&graph[block].end, &region.steps(block)[..]) {
            shortcuts[block.index()] = Some(*to);
        }
    }
    let labels: Vec<Label> = shortcuts.iter().map(|_| emitter.masm.far_label()).collect();
    let label = |block: BlockId| {
        let last = std::iter::successors(Some(block), |block| shortcuts[block.index()]).last();
        labels[last.unwrap_or(block).index()]
    };

    let mut blocks = region.blocks().filter(|block| shortcuts[block.index()].is_none()).peekable();
    while let Some(block) = blocks.next() {
        if region.cfg.is_header(block) && !graph[block].is_cold {
            emitter.masm.align_loop();
        }
        emitter.masm.bind(label(block));
        for step in region.steps(block) {
            match step {
                AllocatedStep::Move(to, from) => emitter.move_between(to, from),
                AllocatedStep::Set(to, constant) => emitter.place_constant(to, constant),
                AllocatedStep::Run(value, places) => {
                    emitter.region().places = places;
                    match value {
                        Some(value) => emitter.op(value, &graph.code[value].op),
                        None => emitter.end(&graph[block].end, &label, blocks.peek().map(|&next| label(next))),
                    }
                }
            }
        }
    }

    let RegionEmission { mut exits, labels, slow_paths, body, .. } = std::mem::take(emitter.region());
    slow_paths.into_iter().for_each(|path| path(&mut emitter.masm));
    body.into_iter().for_each(|body| emitter.way_into(body, frame_size));
    exits.start = emitter.masm.call_in_a_row(expander.deoptimization_routine(), &labels);
    exits.snapshots.shrink_to_fit();
    exits.constants.shrink_to_fit();
    exits.checkpoints.shrink_to_fit();
    (emitter.finish(), exits)
}

impl Emitter<'_> {
    pub(super) fn region(&mut self) -> &mut RegionEmission {
        let Places::Region(state) = &mut self.places else { unreachable!("only a region has this operation") };
        state
    }

    fn move_stack_pointer(&mut self, op: Arithmetic) {
        match self.region().exits.frame_size {
            0 => {}
            size => self.masm.compute_immediate(op, Word, StackPointer, size as i32),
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
            let label = self.masm.far_label();
            self.region().labels.push(label);
        }
        number
    }

    /// The label of an exit that deoptimizes with the values where they are now.
    pub fn deopt_label(&mut self, snapshot: SnapshotId) -> Label {
        let number = self.add_exit(snapshot);
        self.region().labels[number]
    }

    /// Leaves an invalidation point, for a jump to the exit.
    pub(super) fn checkpoint(&mut self, exit: Exit) {
        let Exit::Deopt(snapshot) = exit else { unreachable!("only a region has checkpoints") };
        let (number, at) = (self.add_exit(snapshot), self.masm.position());
        self.region().exits.checkpoints.push((at, number as u32));
        self.masm.pad(PATCH_SIZE);
    }

    /// Notes that a call which returns here leaves the frames as the snapshot describes them.
    pub(super) fn note_waiting(&mut self, snapshot: SnapshotId) {
        let (number, at) = (self.add_exit(snapshot), self.masm.position());
        self.region().exits.returns.push((at, number as u32));
    }

    fn end(&mut self, end: &End, label: &dyn Fn(BlockId) -> Label, next: Option<Label>) {
        let go = |emitter: &mut Self, to: BlockId| {
            if Some(label(to)) != next {
                emitter.masm.jump(label(to));
            }
        };
        match *end {
            End::Goto(to, _) => go(self, to),
            End::If(test, [then, otherwise]) => {
                let (test, taken, other) =
                    if Some(label(then)) == next { (!test, otherwise, then) } else { (test, then, otherwise) };
                let condition = self.condition(test);
                self.masm.conclude_if(condition, label(taken));
                go(self, other);
            }
            End::Switch(value, ref cases, ref targets) => {
                let (value, default) = (self.register(value, T0), targets[targets.len() - 1]);
                self.search(value, cases, label(default), &|emitter, index| {
                    emitter.masm.jump_if(Condition::Equal, label(targets[index]))
                });
                go(self, default);
            }
            End::Deopt(snapshot) => {
                let exit = self.deopt_label(snapshot);
                self.masm.jump(exit);
            }
            End::Leave(ref terminator) => {
                terminator.operands().into_iter().for_each(|value| self.copy(T0, value));
                if matches!(terminator, Terminator::Return(_)) && self.is_frameless() {
                    let size = self.region().exits.frame_size;
                    return self.masm.leave_body_frame(size as i32);
                }
                self.move_stack_pointer(Arithmetic::Add);
                match terminator {
                    Terminator::Return(_) => self.expander.return_value(&mut self.masm),
                    Terminator::Throw(_) => self.expander.throw_value(&mut self.masm),
                    _ => self.terminator(terminator),
                }
            }
        }
    }
}
