//! The abstract frames: what is known of each one's `self`, locals and operand stack, and which of them are held.
//!
//! A block version has one frame, whose locals it writes through. A region has one more for each call that it is
//! inlining, and writes nothing until something could see it. In both, a stack is stored from the bottom up.

use super::ValueFacts;
use ir::{ActivationId, Scope, Slot, Type, Val, Variable};
use vm::Pc;

/// Where the value of a variable is.
#[derive(Clone, Copy, Debug)]
pub enum VariableCell {
    /// The code *holds* the value as an SSA value. Memory may have it too.
    Held(Val),
    /// Only memory has the value, and this much is known of it.
    InFrame(ValueFacts),
    /// A Float on some paths only: the second value, unless that is `undef`, and then the first, a double.
    Either(Val, Val),
}

impl VariableCell {
    pub const UNKNOWN: Self = Self::InFrame(ValueFacts::of(Type::ANY));
}

/// A place in memory that code has read or written, and need not read again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadKey {
    /// The environment this many levels out.
    Env(u32),
    /// A local without a cell, by index and level.
    Local(u32, u32),
    Field(Val, u16),
}

#[derive(Clone, Default)]
pub struct LocalCells {
    pub cells: Vec<VariableCell>,
    /// A bit for each local that memory lacks.
    pub unstored: u32,
}

#[derive(Clone)]
pub struct AbstractFrame {
    pub activation: ActivationId,
    /// Where the frame's operand stack starts, in slots from the root's.
    pub base: usize,
    pub receiver: VariableCell,
    /// An inlined frame's block handler or parent environment, if that is a value.
    pub special: Option<VariableCell>,
    pub locals: LocalCells,
    pub stack: Vec<VariableCell>,
    pub stored: usize,
}

#[derive(Clone, Default)]
pub struct AbstractFrames {
    /// The frames, outermost first. The outermost is called the root.
    pub list: Vec<AbstractFrame>,
    /// How many of the frames the VM has. The rest are virtual.
    pub pushed: usize,
    /// Environments of no frame here, whose locals have been used since Ruby code last ran.
    pub outside: Vec<(Scope, LocalCells)>,
    /// The pc and stack height that were last written to the VM's current frame.
    pub published: (Option<Pc>, Option<u16>),
    pub after_c_method: bool,
}

impl AbstractFrames {
    /// Just the root frame, of which nothing is known.
    pub fn unknown(locals: usize, depth: usize, stored: usize) -> Self {
        let locals = LocalCells { cells: vec![VariableCell::UNKNOWN; locals.min(Slot::TRACKED)], unstored: 0 };
        let (receiver, stack) = (VariableCell::UNKNOWN, vec![VariableCell::UNKNOWN; depth]);
        let root =
            AbstractFrame { activation: ActivationId::ROOT, base: 0, receiver, special: None, locals, stack, stored };
        Self { list: vec![root], pushed: 1, ..Self::default() }
    }

    /// How many calls deep the current frame is.
    pub fn level(&self) -> u8 {
        self.list.len() as u8 - 1
    }

    pub fn current(&self) -> &AbstractFrame {
        &self.list[self.list.len() - 1]
    }

    pub fn current_mut(&mut self) -> &mut AbstractFrame {
        self.list.last_mut().expect("the root stays")
    }

    pub fn is_virtual(&self) -> bool {
        self.pushed < self.list.len()
    }

    /// The variable that is this slot of the current frame.
    pub fn own(&self, slot: Slot) -> Variable {
        match slot {
            Slot::Receiver => Variable::Receiver(self.level()),
            Slot::Local(index) => Variable::Local(Scope::Frame(self.level()), index),
            Slot::Stack(index) => Variable::Stack(self.level(), index),
        }
    }

    pub fn locals(&mut self, scope: Scope) -> &mut LocalCells {
        if let Scope::Frame(depth) = scope {
            return &mut self.list[usize::from(depth)].locals;
        }
        let index = self.outside.iter().position(|(other, _)| *other == scope).unwrap_or_else(|| {
            self.outside.push((scope, LocalCells::default()));
            self.outside.len() - 1
        });
        &mut self.outside[index].1
    }

    pub fn cell(&mut self, variable: Variable) -> &mut VariableCell {
        match variable {
            Variable::Receiver(depth) => &mut self.list[usize::from(depth)].receiver,
            Variable::Special(depth) => self.list[usize::from(depth)].special.get_or_insert(VariableCell::UNKNOWN),
            Variable::Stack(depth, index) => &mut self.list[usize::from(depth)].stack[usize::from(index)],
            Variable::Local(scope, index) => {
                let cells = &mut self.locals(scope).cells;
                cells.resize(cells.len().max(usize::from(index) + 1), VariableCell::UNKNOWN);
                &mut cells[usize::from(index)]
            }
        }
    }

    pub fn is_stored(&mut self, variable: Variable) -> bool {
        match variable {
            Variable::Receiver(depth) | Variable::Special(depth) => usize::from(depth) < self.pushed,
            Variable::Stack(depth, index) => usize::from(index) < self.list[usize::from(depth)].stored,
            Variable::Local(scope, index) => self.locals(scope).unstored >> index & 1 == 0,
        }
    }

    /// Notes that memory lacks a local, or a stack slot and so those above it.
    pub fn unstore(&mut self, variable: Variable) {
        match variable {
            Variable::Local(scope, index) => self.locals(scope).unstored |= 1 << index,
            Variable::Stack(depth, index) => {
                let stored = &mut self.list[usize::from(depth)].stored;
                *stored = usize::from(index).min(*stored);
            }
            Variable::Receiver(_) | Variable::Special(_) => {}
        }
    }

    /// Lists the variables frame by frame, each frame's in the order of `Slot`.
    pub fn variables(&self) -> Vec<Variable> {
        let locals =
            |scope, locals: &LocalCells| (0..locals.cells.len() as u8).map(move |index| Variable::Local(scope, index));
        let count = |frame: &AbstractFrame| 2 + frame.locals.cells.len() + frame.stack.len();
        let mut variables = Vec::with_capacity(self.list.iter().map(count).sum::<usize>() + 4);
        for (frame, depth) in self.list.iter().zip(0..) {
            variables.push(Variable::Receiver(depth));
            variables.extend(frame.special.map(|_| Variable::Special(depth)));
            variables.extend(locals(Scope::Frame(depth), &frame.locals));
            variables.extend((0..frame.stack.len() as u16).map(|index| Variable::Stack(depth, index)));
        }
        variables.extend(self.outside.iter().flat_map(|(scope, cells)| locals(*scope, cells)));
        variables
    }

    pub fn cells(&mut self) -> impl Iterator<Item = &mut VariableCell> {
        let inside = self.list.iter_mut().flat_map(|frame| {
            [&mut frame.receiver]
                .into_iter()
                .chain(&mut frame.special)
                .chain(&mut frame.locals.cells)
                .chain(&mut frame.stack)
        });
        inside.chain(self.outside.iter_mut().flat_map(|(_, locals)| &mut locals.cells))
    }

    pub fn replace(&mut self, old: Val, new: Val) {
        self.cells()
            .filter(|cell| matches!(cell, VariableCell::Held(value) if *value == old))
            .for_each(|cell| *cell = VariableCell::Held(new));
    }
}
