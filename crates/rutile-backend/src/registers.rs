//! Tier 2's register allocation, by `regalloc2`. It reads nothing of the VM, so it can run on any thread.
//!
//! The emitter gets what it does from tier 1's allocator: operands in registers, constants and a call's arguments aside,
//! and a result that shares a register with nothing that the instruction still needs.

use std::ops::Range;

use regalloc2::{
    Allocation, Block, Edit, Inst, InstOrEdit, InstRange, MachineEnv, Operand, Output, PReg, PRegSet, RegClass,
    RegallocOptions, VReg,
};

use super::layout;
use super::machine::{FLOAT_REGISTERS, PRESERVED_REGISTERS, REGISTERS};
use ir::{BlockId, Cfg, End, Graph, Op, Place, Type, Val};

/// A region whose values have places.
pub struct Allocated {
    pub graph: Graph,
    pub cfg: Cfg,
    program: AllocatorInput,
    output: Output,
}

/// One step of a block's code.
pub enum AllocatedStep {
    /// From the second place to the first.
    Move(Place, Place),
    /// An instruction, or with `None` the block's end, and where its values are.
    Run(Option<Val>, Vec<(Val, Place)>),
}

struct InputInst {
    /// `None` for a block's end.
    value: Option<Val>,
    operands: Range<usize>,
    clobbers: PRegSet,
    is_exit: bool,
}

#[derive(Default)]
struct BlockInfo {
    insts: Range<usize>,
    successors: Vec<Block>,
    predecessors: Vec<Block>,
    params: Vec<VReg>,
    passed: Vec<VReg>,
    is_cold: bool,
}

/// The region as the allocator sees it.
#[derive(Default)]
struct AllocatorInput {
    order: Vec<BlockId>,
    blocks: Vec<BlockInfo>,
    insts: Vec<InputInst>,
    operands: Vec<Operand>,
    /// By virtual register.
    values: Vec<Val>,
    /// By value.
    names: Vec<Option<VReg>>,
}

fn registers(class: RegClass, numbers: Range<usize>) -> PRegSet {
    numbers.fold(PRegSet::empty(), |set, number| set.with(PReg::new(number, class)))
}

/// Those that a call to C code does not preserve.
fn volatile() -> PRegSet {
    registers(RegClass::Int, 0..REGISTERS - PRESERVED_REGISTERS) | registers(RegClass::Float, 0..FLOAT_REGISTERS)
}

fn preserved() -> PRegSet {
    registers(RegClass::Int, REGISTERS - PRESERVED_REGISTERS..REGISTERS)
}

/// Registers that the emitter keeps for itself, numbered past the others.
pub const SCRATCH: [Place; 2] = [Place::Register(REGISTERS as u8), Place::FloatRegister(FLOAT_REGISTERS as u8)];

fn environment() -> MachineEnv {
    let none = PRegSet::empty();
    MachineEnv {
        preferred_regs_by_class: [
            registers(RegClass::Int, 0..REGISTERS - PRESERVED_REGISTERS),
            registers(RegClass::Float, 0..FLOAT_REGISTERS),
            none,
        ],
        non_preferred_regs_by_class: [preserved(), none, none],
        scratch_by_class: [
            Some(PReg::new(REGISTERS, RegClass::Int)),
            Some(PReg::new(FLOAT_REGISTERS, RegClass::Float)),
            None,
        ],
        fixed_stack_slots: Vec::new(),
    }
}

impl AllocatorInput {
    /// `None` for a constant, which has no place.
    fn name(&mut self, graph: &Graph, value: Val) -> Option<VReg> {
        let class = if graph.code[value].ty == Type::DOUBLE { RegClass::Float } else { RegClass::Int };
        graph.code.constant(value).is_none().then(|| {
            *self.names[value.index()].get_or_insert_with(|| {
                self.values.push(value);
                VReg::new(self.values.len() - 1, class)
            })
        })
    }

    fn names(&mut self, graph: &Graph, values: &[Val]) -> Vec<VReg> {
        values.iter().filter_map(|&value| self.name(graph, value)).collect()
    }

    fn read(&mut self, graph: &Graph, values: &[Val], operand: fn(VReg) -> Operand) {
        let names = self.names(graph, values);
        self.operands.extend(names.into_iter().map(operand));
    }

    fn add_inst(&mut self, graph: &Graph, value: Val) {
        let (op, start) = (&graph.code[value].op, self.operands.len());
        let mut clobbers = match op {
            Op::Call(..) => volatile(),
            Op::CallRuby { .. } | Op::FinishCall(..) => volatile() | preserved(),
            _ => PRegSet::empty(),
        };
        let is_call = clobbers != PRegSet::empty();
        self.read(
            graph,
            &op.operands(),
            if is_call || matches!(op, Op::Pin(_)) { Operand::any_use } else { Operand::reg_use },
        );
        op.exit().into_iter().for_each(|exit| self.read(graph, &graph.code.kept_by(exit), Operand::any_use));
        if graph.code[value].ty != Type::NOTHING {
            let result = self.name(graph, value).expect("a result is no constant");
            let first = PReg::new(0, result.class());
            clobbers.remove(first);
            self.operands.push(match *op {
                _ if is_call => Operand::reg_fixed_def(result, first),
                Op::Copy(_) => Operand::any_def(result),
                Op::Int(_, a, _) | Op::Float(_, a, _) if graph.code.constant(a).is_none() => {
                    Operand::reg_reuse_def(result, 0)
                }
                Op::Load(..) | Op::AddressOf(_) | Op::Tag(_) | Op::Fixnum(.., None) | Op::SquareRoot(_) => {
                    Operand::reg_def(result)
                }
                _ => Operand::reg_def_at_start(result),
            });
        }
        self.insts.push(InputInst {
            value: Some(value),
            operands: start..self.operands.len(),
            clobbers,
            is_exit: false,
        });
    }

    fn of(graph: &Graph, cfg: &Cfg) -> Self {
        let order = layout::order(graph, cfg);
        let mut numbers = vec![Block::invalid(); graph.block_count()];
        order.iter().enumerate().for_each(|(number, block)| numbers[block.index()] = Block::new(number));
        let number = |blocks: &[BlockId]| blocks.iter().map(|block| numbers[block.index()]).collect::<Vec<_>>();
        let mut program = Self { names: vec![None; graph.code.size()], ..Self::default() };
        for &id in &order {
            let (block, first) = (&graph[id], program.insts.len());
            let params = program.names(graph, &block.params);
            block.insts.iter().for_each(|&value| program.add_inst(graph, value));
            let (uses, start) = (block.end.uses(&graph.code), program.operands.len());
            let mut passed = Vec::new();
            match block.end {
                End::Goto(..) => passed = program.names(graph, &uses),
                End::If(..) | End::Switch(..) => program.read(graph, &uses, Operand::reg_use),
                End::Deopt(_) | End::Leave(_) => program.read(graph, &uses, Operand::any_use),
            }
            let (successors, predecessors) = (number(block.end.successors()), number(cfg.predecessors(id)));
            let (operands, clobbers) = (start..program.operands.len(), PRegSet::empty());
            program.insts.push(InputInst { value: None, operands, clobbers, is_exit: successors.is_empty() });
            let insts = first..program.insts.len();
            program.blocks.push(BlockInfo { insts, successors, predecessors, params, passed, is_cold: block.is_cold });
        }
        Self { order, ..program }
    }
}

/// A constant that is passed to a block needs a place after all.
fn place_constants(graph: &mut Graph, cfg: &Cfg) {
    for &block in &cfg.order {
        let End::Goto(to, mut values) = graph[block].end.clone() else { continue };
        for value in &mut values {
            if graph.code.constant(*value).is_some() {
                *value = graph.append(block, Op::Copy(*value), graph.code[*value].ty);
            }
        }
        graph[block].end = End::Goto(to, values);
    }
}

/// `None` if the region needs too many spill slots.
pub fn allocate(mut graph: Graph) -> Option<Allocated> {
    let cfg = Cfg::of(&graph)?;
    layout::mark_cold(&mut graph, &cfg);
    place_constants(&mut graph, &cfg);
    let (program, environment) = (AllocatorInput::of(&graph, &cfg), environment());
    let options = RegallocOptions { validate_ssa: cfg!(debug_assertions), ..RegallocOptions::default() };
    let output = regalloc2::run(&program, &environment, &options).expect("the region is well formed");
    if cfg!(debug_assertions) {
        let mut checker = regalloc2::checker::Checker::new(&program, &environment);
        checker.prepare(&output);
        checker.run().expect("the allocation is right");
    }
    (output.num_spillslots <= u8::MAX.into()).then_some(Allocated { graph, cfg, program, output })
}

fn place(allocation: Allocation) -> Place {
    match (allocation.as_reg(), allocation.as_stack()) {
        (Some(register), _) if register.class() == RegClass::Float => Place::FloatRegister(register.hw_enc() as u8),
        (Some(register), _) => Place::Register(register.hw_enc() as u8),
        (_, slot) => Place::Spill(slot.expect("every operand has a place").index() as u8),
    }
}

impl Allocated {
    pub fn spill_slots(&self) -> usize {
        self.output.num_spillslots
    }

    /// Each block and its steps, the cold ones last.
    pub fn blocks(&self) -> Vec<(BlockId, Vec<AllocatedStep>)> {
        let step = |step| match step {
            InstOrEdit::Edit(&Edit::Move { from, to }) => AllocatedStep::Move(place(to), place(from)),
            InstOrEdit::Inst(inst) => {
                let InputInst { value, ref operands, .. } = self.program.insts[inst.index()];
                let values = self.program.operands[operands.clone()]
                    .iter()
                    .map(|operand| self.program.values[operand.vreg().vreg()]);
                AllocatedStep::Run(
                    value,
                    values.zip(self.output.inst_allocs(inst).iter().copied().map(place)).collect(),
                )
            }
        };
        let steps = |number| self.output.block_insts_and_edits(&self.program, Block::new(number)).map(step).collect();
        let mut blocks: Vec<_> =
            self.program.order.iter().enumerate().map(|(number, &block)| (block, steps(number))).collect();
        blocks.sort_by_key(|&(block, _)| self.graph[block].is_cold);
        blocks
    }
}

impl regalloc2::Function for AllocatorInput {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let insts = &self.blocks[block.index()].insts;
        InstRange::new(Inst::new(insts.start), Inst::new(insts.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.insts[inst.index()].is_exit
    }

    fn is_branch(&self, inst: Inst) -> bool {
        self.insts[inst.index()].value.is_none() && !self.is_ret(inst)
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].passed
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.insts[inst.index()].operands.clone()]
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.insts[inst.index()].clobbers
    }

    fn num_vregs(&self) -> usize {
        self.values.len()
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].is_cold
    }
}
