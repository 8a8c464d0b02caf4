# frozen_string_literal: true

require "test_helper"

class Tier2DeoptTest < RutileTest
  # The reason, a method, its usual argument, and the one that loses the bet.
  BETS = [
    [:class, "def run(x) = x + x", "1", "'a'"],
    [:shape, "def run(x) = x.value", "Cell.new(:@value)", "Cell.new(:@other, :@value)"],
    [:length, "def add(a, b = 9) = a + b; def run(x) = add(*x)", "[1, 2]", "[1]"],
    [:overflow, "def run(x) = x * x", "3", "2**40"],
    [:range, "def run(x) = 100 / x", "3", "0"],
    [:read_only, "def run(x) = x[0] = 1", "[0]", "[0].freeze"],
    [:unreached, "def run(x) = x > 5 ? x - 1 : x + 1", "3", "7"]
  ].freeze

  BETS.each do |reason, definition, usual, surprise|
    define_method(:"test_a_lost_bet_on_#{reason}") do
      counters = optimized(<<~RUBY).counted(:"deopt_#{reason}")
        class Cell; attr_reader :value; def initialize(*names) = names.each { instance_variable_set(it, it) }; end
        #{definition}
        show { Array.new(60) { #{usual} }.map(&method(:run)).uniq }
        show { run(#{surprise}) }
        show { run(#{usual}) }
      RUBY
      assert_equal(counters[:deopt_count], by_reason(counters).values.sum)
    end
  end

  def test_a_failing_guard_does_not_repeat_a_deletion
    optimized(<<~RUBY, "--fail-guards=3").counted("Hash#delete")
      def take(hash, key) = hash.delete(key)
      p Array.new(500) { take({ "a" => it, "b" => 0 }, "a") }
    RUBY
  end

  def test_effects_happen_exactly_once
    optimized(<<~RUBY).counted(:deopt_count, :inlined_frame)
      def note(log, x) = (log << x; x)
      def inner(log, a, b) = note(log, a) * note(log, b) + note(log, 1)
      def run(a, b, log = []) = [note(log, 0.5) * 3, log.size, inner(log, a += 1, b), log.size, a, log]
      60.times { run(it, 2) }
      [[FIXNUM_MAX, 1], [2**40, 2**40], [FIXNUM_MAX - 1, 1], [1, 0.5]].each { |a, b| show { run(a, b) } }
    RUBY
  end

  def test_an_overflow_restores_the_operand_that_it_clobbered
    optimized(<<~RUBY).counted(:deopt_overflow)
      def add(x, by) = (70.times { x += by }; x)
      def double(x) = (70.times { x += x }; x)
      def subtract(x, by) = (70.times { x -= by }; x)
      def multiply(x) = (70.times { x *= -2 }; x)
      show { [add(0, FIXNUM_MAX / 60), double(1), subtract(0, FIXNUM_MAX / 60), multiply(1)] }
    RUBY
  end

  def test_handlers_see_the_latest_locals
    optimized(<<~RUBY).counted(:inlined_frame)
      def inner(i, log) = begin; step = 1; 100 / (i % 60 - 59); step = 2; ensure; log << step if step == 1; end
      def run(i = 0, x = 0.0, log = [])
        (x += 0.5; i += 1; inner(i, log); x += 0.25) while i < 900
        [i, x, log, $!]
      rescue ZeroDivisionError
        log << x
        retry
      end
      show { run }
    RUBY
  end

  def test_a_bet_that_keeps_failing_is_dropped
    optimized(<<~RUBY).counted(:dropped_region_count, optimized_region_count: ...40, deopt_count: 1..2000)
      def square(x) = x * x
      def run(x, total = 0) = (10_000.times { total += square(x) & 7 }; total)
      show { [3, 2**40 + 1, 3, 2**40 + 1].map { run(it) } }
    RUBY
  end

  def test_ever_new_classes_do_not_recompile_for_ever
    optimized(<<~'RUBY').counted(optimized_region_count: ...40, deopt_count: ..2000)
      items = Array.new(200) { |n| Class.new { attr_reader :value; define_method(:initialize) { @value = n } }.new }
      def run(item, i = 0, total = 0) = ((total += item.value; i += 1) while i < 100; total)
      show { items.sum { run(it) } }
    RUBY
  end

  [2, 7, 100].each do |n|
    define_method(:"test_one_guard_in_#{n}_fails") do
      optimized(<<~RUBY, "--fail-guards=#{n}").counted(:deopt_injected)
        class Vector
          attr_reader :x, :y
          def initialize(x, y) = (@x = x; @y = y)
          def +(other) = Vector.new(x + other.x, y + other.y)
        end
        def rows(n) = Array.new(n) { |i| (0..i).map { |j| Vector.new(i * 0.1, j) } }
        def fold(row, log) = row.inject { |a, b| begin; next a if b.y == 3; a + b; ensure; log[0] += 1; end }
        def run(n, log = [0]) = [rows(n).map { fold(it, log) }.select { it.y.even? }.sum { it.x },
                                 1.step(99, 3) { break it if it > n }, log]
        show { Array.new(60) { run(it % 12) } }
      RUBY
    end
  end

  private

  def by_reason(counters) = counters.nonzero.select { |name, _| name.start_with?("deopt_") && name != :deopt_count }
end
