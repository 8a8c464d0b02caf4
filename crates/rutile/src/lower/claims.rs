//! In the checking build, surrounds what lowering claims with tests of it. They are invisible to the rest of lowering.

use super::builder::Builder;
use crate::runtime::helper::{self, Helper};
use ir::{Effect, Op, Type, Val};

impl Builder<'_> {
    fn call_unseen<const N: usize>(&mut self, check: Helper<N>, arguments: [Val; N]) {
        self.append(Op::Call(check.callee(), arguments.into_iter().collect()), Type::NOTHING);
    }

    /// Appends a call, and tests its effect and its result.
    pub(super) fn append_checked(&mut self, call: Op, ty: Type) -> Val {
        let effect = call.effect();
        if effect < Effect::RunsRuby {
            let frame = self.control_frame();
            self.call_unseen(helper::before_leaf, [frame]);
        }
        let result = self.append(call, ty);
        if effect < Effect::RunsRuby {
            let arguments = [self.control_frame(), self.word(effect as u8)];
            self.call_unseen(helper::after_leaf, arguments);
        }
        self.check_type(result);
        result
    }

    /// Tests that `value` has the type that is claimed for it.
    pub fn check_type(&mut self, value: Val) {
        let ty =
            if self.facts(value).class_is_old { self.type_of(value).with_class(None) } else { self.type_of(value) };
        if self.oracle.checks_claims() && ty.is(Type::ANY) && ![Type::ANY, Type::NOTHING].contains(&ty) {
            let arguments =
                [value, self.word(ty.bits()), self.word(ty.heap_class().map_or(0, |class| class.address()))];
            self.call_unseen(helper::check_type, arguments);
        }
    }
}
