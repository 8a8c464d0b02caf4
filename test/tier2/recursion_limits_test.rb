# frozen_string_literal: true

require "test_helper"

# The stacks, interrupts and the collector, while calls without frames are waiting.
class Tier2RecursionLimitsTest < RutileTest
  def frameless(program) = optimized(program).counted(:frameless_call)

  def test_depth
    frameless(<<~RUBY).counted(:deopt_frame)
      def down(n) = n == 0 ? 0 : 1 + down(n - 1)
      30.times { down(12) }
      show { down(9000) }
      2.times { begin; down(-1); rescue SystemStackError => e; p e.class; end }
      show { [Thread.new { down(5000) }.value, Fiber.new { down(1000) }.resume] }
    RUBY
  end

  # The method is too long to be inlined into itself.
  def test_running_out_of_memory_runs_the_clauses_of_waiting_calls
    optimized(<<~RUBY)
      def walk(depth, list, count, log)
        spin = depth; #{"spin = (spin + 1) & 255; " * 30}
        return (list << 1 while (count -= 1) > 0) if depth == 0
        begin
          walk(depth - 1, list, count, log)
        ensure
          log[0] += 1
        end
      end
      100.times { walk(3, [], 3, [0]) }
      #{Build::LIMITING} Process.setrlimit(:AS, #{ADDRESS_SPACE} + (60 << 20))
      log = [0]
      begin; walk(3, [], 1 << 40, log); rescue NoMemoryError; p log; end
    RUBY
  end

  def test_interrupts_arrive
    frameless(<<~RUBY).counted(:deopt_interrupt)
      def fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2)
      fib(12)
      endless = Thread.new { fib(90) }
      sleep 0.05
      p endless.backtrace_locations.map(&:base_label).uniq
      p endless.kill.join.alive?
    RUBY
  end

  def test_collections_keep_what_waiting_calls_hold
    skip "under qemu, 3.4's interpreter itself crashes on it" if Build::EMULATED && SERIES == "3.4"
    frameless(<<~RUBY)
      def build(depth) = depth == 0 ? ["leaf"] : [build(depth - 1), 1e300 * depth, build(depth - 1)]
      expected = build(7)
      GC.auto_compact = true
      show { Array.new(300) { build(7) }.all?(expected) }
      GC.stress = true
      show { build(4) }
    RUBY
  end
end
