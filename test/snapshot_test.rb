# frozen_string_literal: true

require "test_helper"
require "support/snapshots"

# The IR of each program's method `subject`. To accept a change, run the tests with UPDATE_SNAPSHOTS=1.
class SnapshotTest < RutileTest
  include Snapshots

  # Each is called twice by the interpreter, and compiled at the second call, when the VM's caches are full.
  PROGRAMS = {
    fixnum: "def subject(a, b) = a + b * 2; subject(1, 2); subject(1, 2)",
    float: "def subject(x) = x * x + 0.5; subject(1.5); subject(1.5)",
    array: "def subject(list, index) = list[index]; subject([1], 0); subject([1], 0)",
    ivar: "class Tally; def subject = @n = 1; end; Tally.new.subject; Tally.new.subject",
    constant: "LIMIT = 10; def subject(n) = n < LIMIT ? :low : :high; subject(1); subject(1)"
  }.freeze

  PROGRAMS.each do |name, program|
    define_method(:"test_#{name}") do
      assert_snapshot name, dump_ir(program, "--call-threshold=2").scan(/^block subject@.*\n(?:  .*\n)+/).join
    end
  end
end
