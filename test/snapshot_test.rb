# frozen_string_literal: true

require "test_helper"

# The IR of each program's method `subject`. To accept a change, run the tests with UPDATE_SNAPSHOTS=1.
class SnapshotTest < RutileTest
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
      dump = succeed("-rrutile/enable", "-e", program, env: { "RUTILE_OPTS" => "--call-threshold=2 --dump-ir" }).err
      actual = dump.scan(/^block subject@.*\n(?:  .*\n)+/).join
      refute_empty actual

      path = File.join(ROOT, "test/snapshots/#{name}.ir")
      File.write(path, actual) if ENV["UPDATE_SNAPSHOTS"] == "1"
      assert_equal File.read(path), actual, "if the new IR is right, run again with UPDATE_SNAPSHOTS=1"
    end
  end
end
