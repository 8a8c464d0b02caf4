# frozen_string_literal: true

require "test_helper"
require "support/snapshots"

# The region of each program's method `subject`, before and after the first run of a pass that changes it. To accept a
# change, run the tests with UPDATE_SNAPSHOTS=1.
class Tier2PassesTest < RutileTest
  include Snapshots

  # Definitions, and the calls that make `subject` hot.
  PROGRAMS = {
    simplify: ["def sign(x) = x < 0 ? -1 : 1; def subject = sign(2 - 3)", "sign(1); subject"],
    types: ["def subject(a) = (@n = 1; a ? @n : 2).succ", "subject(true); subject(false)"],
    fold: ["def subject = (n = 6; n * 7)", "subject"],
    number: ["def subject(a, b) = (a + b) * (a + b)", "subject(1, 2)"],
    memory: ["def subject = @n + @n; @n = 1", "subject"],
    escape: ["class Box; attr_reader :x; def initialize(x) = @x = x; end; def subject(n) = Box.new(n).x", "subject(1)"],
    hoist: ["def subject(n, i) = (i += 1 while i < n * n; i); subject(0, 0)", "subject(1, 0)"],
    ranges: ["def subject(n) = (n & 255) + 1", "subject(1)"],
    dead: ["def subject(a, b) = (a & b; a)", "subject(1, 2)"]
  }.freeze

  PROGRAMS.each do |pass, (definitions, calls)|
    define_method(:"test_#{pass}") do
      # The calls are written out, since a loop around them would be optimized instead, with `subject` inlined.
      steps = steps_of([definitions, *[calls] * 40].join("\n"))
      change = steps.each_cons(2).find { |(_, before), (name, after)| name == pass.name && before != after }
      refute_nil change, "#{pass} does not change the region"

      before, after = change.map(&:last)
      assert_snapshot "passes/#{pass}", "before #{pass}\n#{before}\nafter #{pass}\n#{after}"
    end
  end

  private

  # The name of each step in compiling the first region of `subject`, with the region after that step.
  def steps_of(program)
    dump = dump_ir(program, "--call-threshold=2 --opt-threshold=10 --sync")
    steps = dump.scan(/^region subject@.* after (\w+)\n((?:b\d+\(.*\n|  .*\n)+)/)
    refute_empty steps, "subject was not optimized"
    steps.slice_before { |name, _| name == "lowering" }.first
  end
end
