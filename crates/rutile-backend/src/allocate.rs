//! Tier 1's register allocator: one pass backwards to find last uses, then one forwards, in step with the emitter.
//!
//! Before an instruction is emitted its operands are in registers, constants and a call's arguments aside. Its result
//! shares a register with nothing that the instruction reads, except perhaps with the first operand of arithmetic.

use super::machine::{FLOAT_REGISTERS, PRESERVED_REGISTERS, REGISTERS};
use super::saved::SPILL_SLOTS;
use ir::{Constant, EdgeId, EdgeKind, Effect, Function, Op, Place, Terminator, Type, Val};

/// Move a value from the second place to the first.
pub type Move = (Place, Place);

#[derive(Clone, Copy, Default)]
struct Usage {
    /// The index of the last instruction that needs it; the terminator's is the function's size.
    last: Option<usize>,
    /// The next block would like it in a register, but can load it from the frame.
    welcome: bool,
    place: Option<Place>,
}

pub struct BlockAllocator<'a> {
    function: &'a Function,
    usage: Vec<Usage>,
    occupants: Vec<(Place, Val)>,
    /// Values whose registers the current instruction still reads, but then overwrites.
    doomed: Vec<Val>,
    now: usize,
    pub moves: Vec<Move>,
}

fn registers_for(ty: Type) -> impl DoubleEndedIterator<Item = Place> + Clone {
    let (count, place): (usize, fn(u8) -> Place) =
        if ty == Type::DOUBLE { (FLOAT_REGISTERS, Place::FloatRegister) } else { (REGISTERS, Place::Register) };
    (0..count as u8).map(place)
}

fn survives_c_call(place: Place) -> bool {
    match place {
        Place::Register(index) => usize::from(index) >= REGISTERS - PRESERVED_REGISTERS,
        Place::FloatRegister(_) => false,
        Place::Spill(_) | Place::Constant(_) => true,
    }
}

impl<'a> BlockAllocator<'a> {
    pub fn new(function: &'a Function) -> Self {
        let usage = vec![Usage::default(); function.size()];
        let mut this = Self {
            function,
            usage,
            occupants: Vec::with_capacity(REGISTERS),
            doomed: Vec::new(),
            now: function.size(),
            moves: Vec::new(),
        };
        let terminator = function.terminator();
        terminator.operands().into_iter().for_each(|value| this.need(value));
        terminator.edges().into_iter().for_each(|edge| this.need_state(edge));
        if let Terminator::Enter(moves) = terminator {
            moves.iter().for_each(|&(value, _)| this.need(value));
        }
        for (value, inst) in function.insts().rev() {
            this.now = value.index();
            match inst.op {
                Op::Param(place) if this.usage[value.index()].last.is_some() || this.usage[value.index()].welcome => {
                    this.occupy(place, value);
                }
                _ if this.is_emitted(value) => {
                    inst.op.operands().into_iter().for_each(|value| this.need(value));
                    inst.op.edge().into_iter().for_each(|edge| this.need_state(edge));
                }
                _ => {}
            }
        }
        this
    }

    fn need(&mut self, value: Val) {
        self.usage[value.index()].last.get_or_insert(self.now);
    }

    fn need_state(&mut self, edge: EdgeId) {
        let edge = &self.function[edge];
        for state in &edge.state.slots {
            match state.value {
                Some(value) if edge.state.is_stored(state.slot) && !matches!(edge.kind, EdgeKind::Call(..)) => {
                    self.usage[value.index()].welcome = true;
                }
                Some(value) => self.need(value),
                None => {}
            }
        }
    }

    pub fn is_emitted(&self, value: Val) -> bool {
        match &self.function[value].op {
            Op::Param(_) | Op::Const(_) => false,
            op => op.effect() > Effect::None || self.usage[value.index()].last.is_some(),
        }
    }

    /// `None` for a value that was dropped, or a constant that no frame can hold.
    pub fn place(&self, value: Val) -> Option<Place> {
        match self.function.constant(value) {
            Some(Constant::Value(constant)) => Some(Place::Constant(constant)),
            _ => self.usage[value.index()].place,
        }
    }

    /// Whether a call that is hidden inside the current instruction must preserve float registers.
    pub fn holds_doubles(&self) -> bool {
        self.occupants.iter().any(|(place, _)| matches!(place, Place::FloatRegister(_)))
    }

    fn is_needed_later(&self, value: Val) -> bool {
        self.usage[value.index()].last > Some(self.now)
    }

    fn is_free(&self, place: Place) -> bool {
        self.occupants.iter().all(|&(taken, _)| taken != place)
    }

    fn occupy(&mut self, place: Place, value: Val) {
        self.vacate(value);
        self.occupants.push((place, value));
        self.usage[value.index()].place = Some(place);
    }

    fn vacate(&mut self, value: Val) -> Option<Place> {
        self.occupants.retain(|&(_, occupant)| occupant != value);
        self.usage[value.index()].place.take()
    }

    fn doom(&mut self, value: Val) {
        self.occupants.retain(|&(_, occupant)| occupant != value);
        self.doomed.push(value);
    }

    fn relocate(&mut self, value: Val, to: Place) {
        let from = self.vacate(value).expect("a value that is needed has a place");
        self.moves.push((to, from));
        self.occupy(to, value);
    }

    fn free_spill_slot(&self) -> Place {
        let mut slots = (0..SPILL_SLOTS as u8).map(Place::Spill);
        slots.find(|&slot| self.is_free(slot)).expect("lowering bounds the values that are live at once")
    }

    /// A register for a value of type `ty`, taken from the value that can best do without it, but not from `keep`.
    fn take_register(&mut self, ty: Type, keep: &[Val]) -> Place {
        let candidates = registers_for(ty);
        if let Some(free) = candidates.clone().find(|&place| self.is_free(place)) {
            return free;
        }
        let cost = |value: Val| match self.usage[value.index()].last {
            Some(last) if last >= self.now => usize::MAX - last,
            last => last.unwrap_or(0),
        };
        let (place, victim) = *(self.occupants.iter())
            .filter(|(place, value)| !keep.contains(value) && candidates.clone().any(|candidate| candidate == *place))
            .min_by_key(|&&(_, value)| cost(value))
            .expect("no instruction reads every register");
        if self.usage[victim.index()].last >= Some(self.now) {
            self.relocate(victim, self.free_spill_slot());
        } else {
            self.vacate(victim);
        }
        place
    }

    fn load(&mut self, operands: &[Val]) {
        for &value in operands {
            if matches!(self.usage[value.index()].place, Some(Place::Spill(_))) {
                let register = self.take_register(self.function[value].ty, operands);
                self.relocate(value, register);
            }
        }
    }

    fn clear_for_call(&mut self, survives: impl Fn(Place) -> bool) {
        let (needed, spent): (Vec<_>, Vec<_>) = self
            .occupants
            .iter()
            .filter(|(place, _)| !survives(*place))
            .partition(|(_, value)| self.is_needed_later(*value));
        for (_, value) in needed {
            let mut registers = registers_for(self.function[value].ty);
            let safe = registers.find(|&place| survives(place) && self.is_free(place));
            self.relocate(value, safe.unwrap_or_else(|| self.free_spill_slot()));
        }
        spent.into_iter().for_each(|(_, value)| self.doom(value));
    }

    /// Readies the operands and the result of the instruction that defines `value`. Emit `moves` before it.
    pub fn prepare(&mut self, value: Val) {
        let inst = &self.function[value];
        let operands = inst.op.operands();
        self.advance(value.index());
        match inst.op {
            Op::Call(..) => self.clear_for_call(survives_c_call),
            Op::CallRuby { .. } | Op::FinishCall(..) | Op::FinishLoop { .. } => self.clear_for_call(|_| false),
            Op::Pin(_) => {}
            _ => self.load(&operands),
        }
        if let Op::Int(_, first, second) | Op::Float(_, first, second) = inst.op
            && let Usage { place: Some(place), welcome: false, .. } = self.usage[first.index()]
            && !self.is_needed_later(first)
            && first != second
        {
            self.doom(first);
            self.occupy(place, value);
        } else if inst.ty != Type::NOTHING {
            let register = self.take_register(inst.ty, &operands);
            self.occupy(register, value);
        }
    }

    pub fn prepare_terminator(&mut self) {
        self.advance(self.function.size());
        self.load(&self.function.terminator().operands());
    }

    /// Frees the places of the values that nothing from instruction `now` on wants.
    fn advance(&mut self, now: usize) {
        self.now = now;
        let usage = &mut self.usage;
        self.doomed.drain(..).for_each(|value| usage[value.index()].place = None);
        self.occupants.retain(|&(place, value)| {
            let usage = &mut usage[value.index()];
            let kept = usage.last >= Some(now) || (usage.welcome && !matches!(place, Place::Spill(_)));
            usage.place = kept.then_some(place);
            kept
        });
    }
}
