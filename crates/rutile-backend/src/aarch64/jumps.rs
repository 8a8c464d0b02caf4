//! Jumps, calls and labels.
//!
//! A jump ahead is one instruction, however far its label turns out to be. If that is still unbound as the jump is about
//! to lose its reach, the jump is aimed at a *veneer*: a `b` to the label, which the code in between jumps over.

use super::encode::Insn;
use super::operand::Reg;
use super::relative::Relative;
use super::{Assembler, PATCH_SIZE, X16, fuse};
use crate::branch::{Branch, IfShape, JumpShape};
use crate::operand::Condition;
use crate::target::sealed::Aim;
use crate::target::{CodeOffset, JumpTarget, Label};

/// More words than are ever put without a look at the deadline.
const UNCHECKED_WORDS: usize = 256;
/// Veneers are made together, for all jumps whose reach ends within this many words.
const VENEER_HORIZON: usize = 8192;
/// Beside more waiting jumps than this, one with a short reach would soon need a veneer anyway.
const CROWD: usize = 1024;

/// An instruction that waits for its label, and the number of its word.
#[derive(Clone, Copy)]
struct Forward(Relative, usize);

impl Forward {
    /// The first word that it cannot reach.
    fn deadline(self) -> usize {
        self.1 + self.0.reach() as usize / PATCH_SIZE
    }
}

enum LabelState {
    Ahead(Vec<Forward>),
    Bound(CodeOffset),
}

#[derive(Default)]
pub struct Labels {
    all: Vec<LabelState>,
    waiting: usize,
    /// No waiting jump has an earlier one.
    deadline: Option<usize>,
}

impl Labels {
    pub fn are_settled(&self) -> bool {
        self.waiting == 0
    }
}

impl Assembler {
    pub fn label(&mut self) -> Label {
        self.labels.all.push(LabelState::Ahead(Vec::new()));
        Label(self.labels.all.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        let bound = LabelState::Bound(self.position());
        let LabelState::Ahead(jumps) = std::mem::replace(&mut self.labels.all[label.0], bound) else {
            panic!("a label is bound twice");
        };
        jumps.into_iter().for_each(|jump| self.lead_here(jump));
    }

    fn lead_here(&mut self, Forward(instruction, at): Forward) {
        let distance = PATCH_SIZE * (self.words.len() - at);
        self.words[at] = instruction.encode(distance as i64).expect("a veneer is made in time");
        self.labels.waiting -= 1;
    }

    /// Makes the veneers that could not wait until this many more words have been put.
    pub(super) fn keep_labels_in_reach(&mut self, words: usize) {
        let latest = self.words.len() + words + UNCHECKED_WORDS + self.labels.waiting;
        if self.labels.deadline.is_some_and(|deadline| deadline <= latest) {
            self.make_veneers(latest + VENEER_HORIZON);
        }
    }

    #[cold]
    fn make_veneers(&mut self, horizon: usize) {
        let (mut due, mut deadlines) = (Vec::new(), Vec::new());
        for (number, state) in self.labels.all.iter_mut().enumerate() {
            if let LabelState::Ahead(jumps) = state {
                due.extend(jumps.extract_if(.., |jump| jump.deadline() < horizon).map(|jump| (jump, Label(number))));
                deadlines.extend(jumps.iter().map(|jump| jump.deadline()).min());
            }
        }
        self.labels.deadline = deadlines.into_iter().min();
        if !due.is_empty() {
            let past = self.label();
            self.jump(past);
            for (jump, label) in due {
                self.lead_here(jump);
                self.jump(label);
            }
            self.bind(past);
        }
    }

    pub fn jump(&mut self, target: impl JumpTarget) {
        self.aim(Relative::Jump, target.aim());
    }

    pub fn jump_if(&mut self, condition: Condition, target: impl JumpTarget) {
        self.aim(Relative::If(condition.into()), target.aim());
    }

    /// `jump_if`, in place of the test before it if the machine has such a jump.
    pub fn conclude_if(&mut self, condition: Condition, target: impl JumpTarget) {
        let (aim, test) = (target.aim(), self.last.get());
        let is_worthwhile = |jump: &Relative| match aim {
            Aim::Label(_) => self.labels.waiting < CROWD || !matches!(jump, Relative::IfBitZero(..)),
            Aim::Shortest(_) => true,
            Aim::FullSize(_) => false,
        };
        let fused = test.and_then(|test| fuse::jump(test, condition)).filter(is_worthwhile);
        fused.inspect(|_| self.take_back());
        self.aim(fused.unwrap_or(Relative::If(condition.into())), aim);
    }

    pub fn address_of_label(&mut self, to: Reg, label: Label) {
        self.aim(Relative::Address(to), Aim::Label(label));
    }

    fn aim(&mut self, instruction: Relative, aim: Aim) {
        match aim {
            Aim::FullSize(to) => self.put_patchable(instruction, to),
            Aim::Shortest(to) => self.put_shortest(instruction, self.address(to)),
            Aim::Label(label) => match &mut self.labels.all[label.0] {
                &mut LabelState::Bound(to) => self.put_shortest(instruction, self.address(to)),
                LabelState::Ahead(jumps) => {
                    let jump = Forward(instruction, self.words.len());
                    jumps.push(jump);
                    self.labels.waiting += 1;
                    self.labels.deadline = self.labels.deadline.into_iter().chain([jump.deadline()]).min();
                    self.put(0);
                }
            },
        }
    }

    fn put_patchable(&mut self, instruction: Relative, to: CodeOffset) {
        self.put(instruction.encode(self.address(to) - self.here()).expect("a patchable jump's target is in reach"));
    }

    /// Does what the instruction would do for this address, with as few as reach it.
    pub fn put_shortest(&mut self, instruction: Relative, address: i64) {
        if let Some(word) = instruction.encode(address - self.here()) {
            return self.put(word);
        }
        match (instruction, instruction.opposite()) {
            (Relative::Jump, _) => self.put_through(Insn::JumpThrough(X16), address),
            (Relative::Call, _) => self.put_through(Insn::CallThrough(X16), address),
            (Relative::Address(to), _) => self.mov_immediate(to, address),
            (_, Some(opposite)) => {
                let past = self.label();
                self.aim(opposite, Aim::Label(past));
                self.put_shortest(Relative::Jump, address);
                self.bind(past);
            }
            (_, None) => unreachable!("{instruction:?} has no longer form"),
        }
    }

    /// `follow` knows the form for an address within 4 GiB, which all of the code space is.
    fn put_through(&mut self, transfer: Insn, address: i64) {
        if !self.put_near_address(X16, address) {
            self.mov_absolute(X16, address);
        }
        self.put(transfer.encode());
    }

    pub fn call(&mut self, to: CodeOffset) {
        self.call_address(self.address(to) as usize);
    }

    pub fn call_address(&mut self, address: usize) {
        self.put_shortest(Relative::Call, address as i64);
    }

    /// If the routine is far, the calls go to a relay just before them.
    pub fn call_in_a_row(&mut self, mut routine: CodeOffset, labels: &[Label]) -> CodeOffset {
        self.keep_labels_in_reach(labels.len());
        let farthest = self.position().0.abs_diff(routine.0) as usize + PATCH_SIZE * labels.len();
        if farthest >= super::REACH && !labels.is_empty() {
            let relay = self.position();
            self.put_shortest(Relative::Jump, self.address(routine));
            routine = relay;
        }
        let start = self.position();
        for &label in labels {
            self.bind(label);
            self.put_patchable(Relative::Call, routine);
        }
        start
    }

    pub fn branch(&mut self, branch: Branch) {
        match branch {
            Branch::Guard { condition, to } => self.jump_if(condition, to),
            Branch::Call { to } => self.put_patchable(Relative::Call, to.0),
            Branch::Jump { to, shape: JumpShape::Jumps } => self.jump(to),
            Branch::Jump { shape: JumpShape::FallsThrough, .. } => {}
            Branch::If { condition, otherwise, shape: IfShape::FallsToThen, .. } => self.jump_if(!condition, otherwise),
            Branch::If { condition, then, shape: IfShape::FallsToOtherwise, .. } => self.jump_if(condition, then),
            Branch::If { condition, then, otherwise, shape: IfShape::JumpsToBoth } => {
                self.jump_if(condition, then);
                self.jump(otherwise);
            }
        }
    }
}
