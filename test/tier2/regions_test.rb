# frozen_string_literal: true

require "test_helper"

class Tier2RegionsTest < RutileTest
  def test_a_method_without_a_loop
    optimized(<<~RUBY).counted(optimized_entry_count: 50.., loop_region: 0)
      def mix(a, b) = (a * 31 + b) % 1009
      show { [*1..200].reduce(&method(:mix)) }
    RUBY
  end

  def test_a_running_loop_is_entered_with_its_locals
    optimized(<<~RUBY).counted(:loop_region, deopt_count: 0..5)
      def run(text, i = 0, x = 0.25, big = 2**70, unset = nil)
        (x += i; i += 1) while i < 5000
        [text, i, x, big, unset]
      end
      show { run("kept") }
    RUBY
  end

  def test_a_loop_at_the_top_level_shares_its_locals
    optimized(<<~RUBY).counted(:loop_region)
      def peek = TOPLEVEL_BINDING.eval("[i, x]").tap { TOPLEVEL_BINDING.local_variable_set(:x, 1r) }
      i = 0
      x = 0.5
      while i < 200
        x += i
        p peek if i % 70 == 69
        i += 1
      end
      p [i, x]
    RUBY
  end

  def test_a_loop_is_entered_with_operands_on_the_stack
    optimized(<<~'RUBY').counted(:loop_region)
      def run(x, i = 0) = [x * 2.5, "a#{x}", x + (begin; i += 1 while i < 90; i; end), { x => (i -= 1 until i == 3; i) }]
      [1.5, 2, 3r].each { |x| show { run(x) } }
    RUBY
  end

  def test_a_loop_is_entered_again_with_other_types
    optimized(<<~RUBY).counted(:loop_region)
      def run(total, step, i = 0) = ((total += step; i += 1) while i < 60; total)
      [[0, 1], [0.0, 1], [0, 0.5], [FIXNUM_MAX - 55, 1], ["", "a"], [nil, 1], [0, 1]].each { |a, b| show { run(a, b) } }
    RUBY
  end

  def test_an_inner_loop_gets_hot_before_the_outer_one_has_turned
    optimized(<<~RUBY).counted(:loop_region)
      def run(rows = [], i = 0)
        begin
          j = total = 0
          until (j += 1) > 60
            next if j == i
            break if i == 55 && j == 52
            total += i == 57 ? 0.5 : j
          end
          rows << total
        end while (i += 1) < 60
        rows
      end
      show { run }
    RUBY
  end

  def test_loops_in_rescue_ensure_eval_and_class_bodies
    optimized(<<~RUBY).counted(:loop_region)
      def run(i = 0, x = 0.0)
        raise "first"
      rescue
        (x += $!.message.size; i += 1) while i < 70
        eval("(x *= 1.01; i += 1) while i < 140")
        [i, x]
      ensure
        (x -= 1; i += 1) while i < 210
        p [i, x, $!]
      end
      show { run }
      class Table; i = 0; i += 1 while i < 99; SIZE = i; end
      p Table::SIZE
    RUBY
  end

  def test_every_entry_of_a_method_with_optional_parameters
    optimized(<<~RUBY)
      def pick(a, b = a + 1, c = (return :early if b == 77; b * 0.5), k: c + 1) = [a, b, c, k]
      show { Array.new(80) { |i| pick(i) }.last(6) }
      show { Array.new(80) { |i| [pick(i, 2), pick(i, 2, 3), pick(i, k: nil)] }.last(6) }
    RUBY
  end

  def test_nothing_is_optimized_below_the_threshold_or_above_the_last_tier
    program = "def run(i = 0) = (i += 1 while i < 500; i); show { run }"
    same_as_interpreter(program, "--opt-threshold=5000 --sync").counted(optimized_region_count: 0)
    same_as_interpreter(program, "--opt-threshold=10 --sync --max-tier=1").counted(optimized_region_count: 0)
    same_as_interpreter(program, "--opt-threshold=10 --sync").counted(:loop_region, optimized_entry_count: 0)
  end
end
