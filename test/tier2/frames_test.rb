# frozen_string_literal: true

require "test_helper"

class Tier2FramesTest < RutileTest
  def test_backtraces_name_every_inlined_frame_and_line
    optimized(<<~RUBY).counted(:inlined_frame, :inlined_block)
      def divide(a, b)
        a +
          100 / b
      end
      def around(n) = yield(n)
      def run(b)
        around(1) { divide(it, b + 1) } +
          around(2) { divide(it, b) }
      end
      show { 70.downto(1).sum { run(it) } }
      [0, -1, 1r * 0, nil].each { |b| show { run(b) } }
    RUBY
  end

  def test_a_hot_call_sees_its_inlined_callers
    optimized(<<~RUBY).counted(:inlined_frame)
      def where(i) = i % 3 == 0 ? caller(0, 3) : i
      def left(i) = where(i)
      def right(i) = where(i + 1)
      def run(i) = [left(i),
                    right(i), left(i + 2)]
      show { Array.new(90) { run(it) }.last(3) }
      def old(i) = (warn("late", uplevel: 1) if i == 80; i)
      show { 90.times.sum { old(it) } }
    RUBY
  end

  def test_a_binding_sees_dead_locals
    optimized(<<~RUBY).counted(:inlined_frame)
      def spy(i, &block) = (p block.binding.then { |b| b.local_variables.map { [it, b.local_variable_get(it)] } } if i == 70)
      def work(i)
        dead = i * 0.5
        pair = [i, dead]
        once = :set if i == 69
        spy(i) {}
        later = dead = 1
      end
      show { 80.times { work(it) } }
    RUBY
  end

  def test_a_trace_point_reads_and_writes_the_locals_of_inlined_frames
    optimized(<<~RUBY).counted(:inlined_frame)
      TRACE = TracePoint.new(:return) do |point|
        scope = point.binding
        p [point.method_id, point.lineno, point.return_value, scope.local_variables.map { scope.local_variable_get(it) }]
        scope.local_variable_set(:i, 0)
      end
      def inner(i) = (dead = i * 1.5; box = [dead, i..i]; TRACE.enable if i == 70; i + 1)
      def middle(i) = (unused = i * i; i = inner(i) * 2; 7)
      def outer(i) = (gone = [i]; middle(i) + i)
      show { total = 0; 71.times { total += outer(it) }; TRACE.disable; total }
    RUBY
  end

  def test_a_raise_hook_sees_dead_locals_without_warning
    optimized(<<~RUBY).counted(:inlined_frame)
      def pick(list, i) = (dead = i * 0.25; list[i] or raise "missing")
      def run(list, i = 0) = (pick(list, i += 1) while true)
      TracePoint.new(:raise) { p it.binding.eval("[dead, i]") }.enable
      show { run([*0..70]) }
    RUBY
  end

  def test_eval_by_another_name_writes_a_local
    optimized(<<~RUBY)
      class Runner
        def act(_) = nil
        def run(x = 1.5, step = 1) = (90.times { |i| x += step; swap if i == 60; act("step = 2r; x = -x") }; [x, step])
        def swap = Runner.alias_method(:act, :eval)
      end
      show { Runner.new.run }
    RUBY
  end

  def test_each_iteration_has_fresh_block_locals
    optimized(<<~RUBY).counted(:inlined_block)
      def run(kept = [], shared = 0.0)
        90.times do |i; own|
          stale, own = own, i * 0.5
          shared += own
          kept << -> { [i, own += 1, stale, shared] } if i % 30 == 29
        end
        for j in 1..90 do last = j; kept << -> { [j, last] } if j % 40 == 0 end
        (kept * 2).map(&:call)
      end
      2.times { show { run } }
    RUBY
  end

  def test_the_last_match_belongs_to_its_method
    optimized(<<~'RUBY').counted(:inlined_frame)
      def digit(text) = (before = $~; text =~ /(\d)/; [before, $1])
      def run(text) = (text =~ /([a-z])/; inner = digit(text); [text].each { it =~ /(!)/ if it.size > 3 }; [inner, $1])
      def edges(list) = list.select { |i| true if (i % 50 == 3)..(i % 50 == 5) }
      show { Array.new(70) { run("a#{it}#{"!" if it > 66}") }.last(5) }
      show { Array.new(30) { edges([*4..54]) }.uniq }
    RUBY
  end
end
