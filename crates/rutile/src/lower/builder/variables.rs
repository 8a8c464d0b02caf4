//! Reading and storing what the frames hold, and the operand stack.

use super::frames::VariableCell;
use super::{Builder, ValueFacts};
use ir::{Address, Base, Op, Scope, Slot, Type, Val, Variable, Width};
use vm::Value;
use vm::abi::*;

impl Builder<'_> {
    pub fn stack_slot(&self, index: usize) -> Address {
        Base::Stack.at((self.frame.current().base + index) as i32 * WORD)
    }

    /// A field of the control frame at `depth`.
    pub fn frame_field(&self, depth: u8, offset: i32) -> Address {
        Base::Frame.at(offset - i32::from(depth) * CFP_SIZE)
    }

    fn home_of(&mut self, variable: Variable) -> Address {
        match variable {
            Variable::Receiver(depth) => self.frame_field(depth, CFP_SELF.offset),
            Variable::Special(depth) => self.scope_address(Scope::Frame(depth)).plus(ENV_SPECIAL.offset),
            Variable::Local(scope, index) => self.scope_address(scope).plus(-(i32::from(index) + ENV_WORDS) * WORD),
            Variable::Stack(depth, index) => {
                Base::Stack.at((self.frame.list[usize::from(depth)].base as i32 + i32::from(index)) * WORD)
            }
        }
    }

    /// What is known of a variable's value. An `Either` cell has no facts of its own, so it is read first.
    pub fn facts_of(&mut self, variable: Variable) -> &mut ValueFacts {
        if let VariableCell::InFrame(_) = self.frame.cell(variable) {
            let VariableCell::InFrame(facts) = self.frame.cell(variable) else { unreachable!() };
            return facts;
        }
        let value = self.read_variable(variable);
        self.facts_mut(value)
    }

    pub fn read(&mut self, slot: Slot) -> Val {
        self.read_variable(self.frame.own(slot))
    }

    pub fn read_variable(&mut self, variable: Variable) -> Val {
        let value = match *self.frame.cell(variable) {
            VariableCell::Held(value) => return value,
            VariableCell::InFrame(facts) => match facts.ty.only_value() {
                Some(only) => self.constant(only),
                None => {
                    let address = self.home_of(variable);
                    let value = self.load(address, facts.ty);
                    *self.facts_mut(value) = facts;
                    value
                }
            },
            VariableCell::Either(double, other) => {
                let (float, undef) = (self.boxed(double), self.constant(Value::UNDEF));
                let is_float = self.identical(other, undef);
                self.select(is_float, float, other)
            }
        };
        *self.frame.cell(variable) = VariableCell::Held(value);
        value
    }

    /// Writes a variable to memory. That changes nothing that the program can see, so the instruction may still start over.
    pub fn store_variable(&mut self, variable: Variable) {
        let value = self.read_variable(variable);
        let value = self.boxed(value);
        if let Variable::Local(scope, index) = variable {
            if self.type_of(value).may_be(Type::HEAP) && self.is_shared(scope) {
                let env = self.scope_address(scope);
                let env = self.address_of(env);
                self.append(Op::EnvBarrier(env), Type::NOTHING);
            }
            self.frame.locals(scope).unstored &= !(1 << index);
        }
        let address = self.home_of(variable);
        self.append(Op::Store(address, Width::Word, value), Type::NOTHING);
    }

    /// Forgets every local, as code must after a call that can write any of them.
    pub fn forget_locals(&mut self) {
        for frame in &mut self.frame.list {
            assert!(frame.locals.unstored == 0, "locals are stored before a call");
            frame.locals.cells.fill(VariableCell::UNKNOWN);
        }
        self.frame.outside.clear();
        self.mode.forget_loads(&|_| true);
    }

    /// Forgets the locals that other code can reach. They must have been stored.
    pub fn forget_shared_locals(&mut self) {
        if self.is_shared(Scope::Frame(0)) {
            self.frame.list[0].locals.cells.fill(VariableCell::UNKNOWN);
        }
        self.frame.outside.clear();
        self.mode.forget_loads(&|_| true);
    }

    pub fn forget_what_ruby_can_change(&mut self) {
        if self.passes_own_block() {
            self.forget_locals()
        } else {
            self.forget_shared_locals()
        }
        // An environment moves when it escapes.
        self.frame
            .list
            .iter_mut()
            .filter_map(|frame| frame.special.as_mut())
            .for_each(|cell| *cell = VariableCell::UNKNOWN);
        self.revise_facts(|facts| {
            facts.old_shape = facts.shape.take().or(facts.old_shape);
            facts.class_is_old = true;
            if facts.ty.heap_class().is_some_and(vm::Class::can_be_left_unseen) {
                facts.ty = facts.ty.with_class(None);
            }
        });
        if self.can_inline() && !self.oracle.is_single_ractor() {
            self.forget_movable_objects();
        }
    }

    /// Moving an object to another Ractor leaves a plain object in its place. The passes take a value to keep its kind, so
    /// each is loaded again.
    fn forget_movable_objects(&mut self) {
        let movable = Type::HEAP.without(Type::HEAP_FLOAT);
        for variable in self.frame.variables() {
            let cell = *self.frame.cell(variable);
            let ty = match cell {
                VariableCell::Held(value) if self.as_constant(value).is_none() => self.type_of(value),
                VariableCell::InFrame(facts) => facts.ty,
                _ => continue,
            };
            if ty.may_be(movable) && self.frame.is_stored(variable) {
                *self.frame.cell(variable) = VariableCell::InFrame(ValueFacts::of(ty.or(movable)));
            }
        }
    }

    pub fn depth(&self) -> usize {
        self.frame.current().stack.len()
    }

    /// The value `distance` below the top. A Float may be unboxed.
    pub fn peek(&mut self, distance: usize) -> Val {
        self.read(Slot::Stack((self.depth() - 1 - distance) as u16))
    }

    pub fn push(&mut self, value: Val) {
        self.act();
        self.frame.current_mut().stack.push(VariableCell::Held(value));
        self.store_stack_up_to(self.depth().saturating_sub(self.capabilities.unstored_slots));
    }

    pub fn push_constant(&mut self, value: Value) {
        let constant = self.constant(value);
        self.push(constant);
    }

    /// Notes that a helper has left `count` more values on the stack.
    pub fn push_stored(&mut self, count: usize) {
        let frame = self.frame.current_mut();
        assert!(frame.stored == frame.stack.len());
        frame.stack.extend(std::iter::repeat_n(VariableCell::UNKNOWN, count));
        frame.stored += count;
    }

    pub fn pop(&mut self) -> Val {
        let value = self.peek(0);
        self.discard(1);
        value
    }

    pub fn discard(&mut self, count: usize) {
        self.act();
        let frame = self.frame.current_mut();
        frame.stack.truncate(frame.stack.len() - count);
        frame.stored = frame.stored.min(frame.stack.len());
    }

    /// Replaces the top `count` values with `result`.
    pub fn replace(&mut self, count: usize, result: Val) {
        self.discard(count);
        self.push(result);
    }

    /// Replaces the value `distance` below the top.
    pub fn put(&mut self, distance: usize, value: Val) {
        self.act();
        let variable = self.frame.own(Slot::Stack((self.depth() - 1 - distance) as u16));
        if self.capabilities.defers_stores && self.frame.is_stored(variable) && distance < 8 {
            (0..distance).for_each(|distance| _ = self.peek(distance));
            self.frame.unstore(variable);
        }
        *self.frame.cell(variable) = VariableCell::Held(value);
        if self.frame.is_stored(variable) {
            self.store_variable(variable);
        }
    }

    /// Whether stack slot `index` is known to have `value` in memory.
    pub fn has_stored(&self, index: usize, value: Val) -> bool {
        let frame = self.frame.current();
        index < frame.stored && matches!(frame.stack[index], VariableCell::Held(held) if held == value)
    }

    pub fn store_stack_up_to(&mut self, depth: usize) {
        if self.frame.current().stored < depth {
            self.show_frames();
            self.store_stack_of(self.frame.level(), depth);
        }
    }

    pub fn store_stack_of(&mut self, level: u8, depth: usize) {
        for index in self.frame.list[usize::from(level)].stored..depth {
            self.store_variable(Variable::Stack(level, index as u16));
            self.frame.list[usize::from(level)].stored += 1;
        }
    }

    pub fn store_stack(&mut self) {
        self.store_stack_up_to(self.depth());
    }

    /// The address of the top `count` values, for a helper that takes them as a C array.
    pub fn top_address(&mut self, count: usize) -> Val {
        self.store_stack();
        self.address_of(self.stack_slot(self.depth() - count))
    }
}
