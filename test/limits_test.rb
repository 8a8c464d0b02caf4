# frozen_string_literal: true

require "test_helper"

class LimitsTest < RutileTest
  def test_stack_overflow_in_the_main_thread
    same_as_interpreter(<<~RUBY).counted(:exit_stack_limit)
      def dive(n) = dive(n + 1) + 1
      def survive = begin; dive(0); rescue SystemStackError => e; [e.message, e.backtrace.first]; end
      2.times { show { survive } }
    RUBY
  end

  def test_stack_overflow_in_a_thread
    same_as_interpreter(<<~RUBY).counted(:exit_stack_limit)
      def dive(n) = dive(n + 1) + 1
      def survive = begin; dive(0); rescue SystemStackError => e; [e.message, e.backtrace.first]; end
      2.times { show { Thread.new { survive }.value } }
    RUBY
  end

  def test_stack_overflow_in_a_fiber
    same_as_interpreter(<<~RUBY).counted(:exit_stack_limit)
      def dive(n) = dive(n + 1) + 1
      def survive = begin; dive(0); rescue SystemStackError => e; [e.message, e.backtrace.first]; end
      2.times { show { Fiber.new { survive }.resume } }
    RUBY
  end

  def test_stack_overflow_through_blocks_and_c
    same_as_interpreter(<<~RUBY).counted(:block_call)
      def around = yield
      def through_block = around { through_block }
      def through_c = [1].each_with_index { through_c }
      def survive(name) = begin; send(name); rescue SystemStackError => e; e.message; end
      %i[through_block through_c].each do |name|
        show { [survive(name), Thread.new { survive(name) }.value, Fiber.new { survive(name) }.resume] }
      end
    RUBY
  end

  def test_deep_recursion_that_fits
    same_as_interpreter(<<~RUBY).counted(:ruby_call)
      def depth(n) = n.zero? ? 0 : depth(n - 1) + 1
      show { [depth(8000), Thread.new { depth(8000) }.value, Fiber.new { depth(1000) }.resume] }
    RUBY
  end

  def test_the_program_goes_on_when_memory_is_full
    counters = same_as_interpreter(<<~'RUBY', "--mem-size=1").counted(:exit_memory_limit)
      def rate = 1
      def early(n) = n * rate
      show { early(2) }
      show { Array.new(3000) { |n| eval("->(a) { [a + #{n}, a.to_s, early(a), a * 0.5].size + a }") }.sum { it.call(3) } }
      def rate = 2.5
      show { [early(2), early(2r)] }
    RUBY
    assert_includes 1..(2**20), counters.totals[:code_region_size]
  end

  def test_a_very_deep_operand_stack_is_left_to_the_interpreter
    same_as_interpreter(<<~'RUBY').counted(:exit_declined)
      def count(*items) = items.size
      eval("def wide(item) = count(#{(["item"] * 2000).join(", ")})")
      show { wide(1) }
    RUBY
  end

  def test_very_many_locals_are_left_to_the_interpreter
    program = ->(count) { "def many(x) = (#{Array.new(count) { "v#{it} = x" }.join("; ")}); p many(1)" }
    same_as_interpreter(program.call(1023)).counted(exit_declined: 0)
    same_as_interpreter(program.call(1024)).counted(exit_declined: 1)
  end

  def test_very_deep_blocks_are_left_to_the_interpreter
    program = "def run = yield; def deep(x) = #{"run { " * 300}x += 1#{" }" * 300}; p Array.new(12) { deep(it) }"
    optimized(program).counted(:exit_declined, compiled_iseq_count: 90..)
  end

  def test_very_deep_loops_are_left_to_tier1_or_the_interpreter
    same_as_interpreter(loops(16), "--opt-threshold=10 --sync").counted(:loop_region, exit_declined: 0)
    same_as_interpreter(loops(17), "--opt-threshold=10 --sync").counted(loop_region: 0, exit_declined: 0)
    same_as_interpreter(loops(101)).counted(:exit_declined)
  end

  def test_many_loops_in_a_row_are_optimized
    optimized("def row(x) = (#{"i = 0; x += i while (i += 1) < 3; " * 150}x); p Array.new(12) { row(it) }")
      .counted(:loop_region, exit_declined: 0)
  end

  private

  def loops(depth)
    starts = Array.new(depth) { "i#{it} = 0; while (i#{it} += 1) < #{it == depth - 1 ? 30 : 2}\n" }
    "def deep(x)\n#{starts.join}x += 1\n#{"end\n" * depth}x\nend\np deep(1)"
  end
end
