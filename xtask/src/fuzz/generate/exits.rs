//! The rarer reasons to leave native code.

use super::grammar::Theme;

/// How deep `dive` gets may differ, so it is not traced and calls no operator. A fiber's stack is soon full.
pub const RARE_EXITS: Theme = Theme {
    definitions: &["Kernel.send(`:private :public`, :nil?)
RubyVM::InstructionSequence.compile(\"def tail(z) = spread(z, 1)\", \"tail\", nil, 1, tailcall_optimization: true).eval
LISTS = { true => [1, 2, 3], false => [1, 2] }
def spread(first, second, third = 0) = first + second + third
LONER = Object.new
BOUND = 4
class << LONER
  def bound = BOUND
end
def refuse(now) = now ? \"a\" : raise(\"not yet\")
def peek(z) = (z.odd? ? \"abc\".index(/b/) : 0) + 1
def dive(z) = [dive(z)]
def overflow
  $trace&.disable
  dive(0)
rescue SystemStackError => error
  error.class
end"],
    statements: &[
        "y = (/#{refuse(`now`)}/o rescue `turn`)",
        "y = [`turn`.nil?, tail(`turn`)]",
        "`total` += spread(*LISTS[`turn` % 32 == `15 23 31`])",
        "`total` += LONER.bound; tick; `total` += LONER.bound",
        "`total` += peek(`turn`)",
        "Thread.current.wakeup if `turn` % 4 == 3; 2.times { |z| `total` += z }",
    ],
    changes: &[
        "Object.send(:remove_const, :BOUND); Object.const_set(:BOUND, `tame`)",
        "show(Fiber.new { overflow }.resume)",
    ],
    inputs: &["Object.send(:remove_const, :BOUND); Object.const_set(:BOUND, `tame`)"],
    ..Theme::EMPTY
};
