# frozen_string_literal: true

require "test_helper"

class Tier2RangesTest < RutileTest
  def test_a_counted_loop_needs_no_checks
    optimized(<<~RUBY).counted(:removed_overflow_check, :removed_bounds_check)
      def total(list) = (i = sum = 0; (sum += list[i]; i += 1) while i < list.size; sum)
      def from(i, list, sum = 0) = ((sum += list[i]; i += 1) while i < list.size; sum)
      60.times { total([1, 2, 3]); from(0, [1, 2, 3]) }
      [[*1..90], [], [FIXNUM_MAX / 60] * 90].each { |list| show { total(list) } }
      [-90, -91].each { |start| show { from(start, [*1..90]) } }
    RUBY
  end

  def test_a_counter_steps_over_the_end_of_the_fixnums
    optimized(<<~RUBY).counted(:loop_region)
      def inclusive(i, n) = (i += 1 while i <= n; i)
      def striding(i, n) = (i += 7 while i < n; i)
      def falling(i, n) = (i -= 1 while i >= n; i)
      def unequal(i, n) = (i += 1 while i != n; i)
      def late(i, n) = (begin; i += 1; end while i < n; i)
      show { [inclusive(FIXNUM_MAX - 90, FIXNUM_MAX),
              striding(FIXNUM_MAX - 600, FIXNUM_MAX), falling(FIXNUM_MIN + 90, FIXNUM_MIN)] }
      show { [unequal(FIXNUM_MAX - 90, FIXNUM_MAX + 3), late(0, 90), late(FIXNUM_MAX, 0)] }
    RUBY
  end

  def test_indices_just_outside_the_array
    optimized(<<~RUBY)
      def around(list) = Array.new(list.size) { |i| [list[i - 1], list[i + 1], list[-i], list[i * 2]] }
      def through(list, seen = [], i = 0) = ((seen << list[i]; i += 1) while i <= list.size; seen)
      def other(list, short, seen = []) = (list.each_index { seen << short[it] }; seen)
      def write(list) = (0.upto(list.size + 1) { list[it] = it }; list)
      show { [around([*1..60]), through([*1..60]), other([*1..60], [*1..57]), write([*1..60])] }
    RUBY
  end

  def test_the_array_shrinks_between_the_test_and_the_read
    optimized(<<~RUBY)
      def run(list, victim, seen = [], i = 0)
        while i < list.size
          victim.pop
          seen << list[i]
          i += 1
        end
        seen.last(3)
      end
      show { run([*1..121], [*1..200]) }
      show { list = [*1..121]; run(list, list) }
    RUBY
  end

  def test_the_ranges_of_arithmetic
    optimized(<<~'RUBY')
      T = [*1..7]
      edges = [0, 1, -1, 7, -8, 255, 256, 2**31, -(2**31), FIXNUM_MAX - 1, FIXNUM_MAX, FIXNUM_MIN, FIXNUM_MIN + 1]
      ["-a", "a.abs", "~a + 1", "a / (b | 1)", "a / -1", "a / 4", "a % 4", "a % -4", "(a & b) - 1", "(a | b) + 1", "(a ^ b) + 1",
       "(a & 0xffffffff) * (b & 0xffffffff)", "(a & 0x7fffffff) * (b & 0x7fffffff) * 2", "(a & 255) << 55", "1 << (b & 63)",
       "a >> (b & 127)", "a >> (b % 5 - 2)", "(a >> 1) + (b >> 1) + 2", "(a + b) - b", "(a * 2) / 2", "a + 1 > a",
       "(a * b) & 255", "(a * b) >> 3", "a < b ? a + 1 : a - 1", "a > 0 ? a - b : b - a", "a >= 0 && b >= 0 ? a - b - 2 : 0",
       "[a, b].min - 1", "T[a & 7]", "T[a % 8]", "T[a % -9]", "T[a & b]", "a < 7 ? T[a] : 0", "T[a >> 59]",
       "T[a.abs % 7]"].each_with_index do |code, n|
        eval("def f#{n}(a, b) = #{code}")
        60.times { send(:"f#{n}", it % 7, it % 5) }
        show { [code, edges.product(edges).map { |a, b| send(:"f#{n}", a, b) }] }
      end
    RUBY
  end

  def test_a_fact_holds_only_on_its_own_branch
    optimized(<<~RUBY)
      def pick(list, i) = (inside = i >= 0 && i < list.size; [inside ? list[i] : :outside, list[i]])
      def either(list, i) = i >= 0 || i < list.size ? list[i] : :never
      def moved(list, i) = i >= 0 && i < list.size ? list[i += 1] : :outside
      show { ([0, 1] * 30 + [*-5..5]).map { [pick([1, 2, 3], it), either([1, 2, 3], it), moved([1, 2, 3], it)] }.last(11) }
    RUBY
  end

  def test_an_unused_division_still_raises
    optimized(<<~RUBY)
      def divide(i = 70) = (100 / (i & 127) while (i -= 1) > -5; :done)
      def modulo(i = 70) = (0 % i while (i -= 1) >= 0; :done)
      show { divide }
      show { modulo }
    RUBY
  end

  def test_a_second_variable_grows_faster_than_the_counter
    optimized(<<~RUBY).counted(:deopt_overflow)
      def run(a = 0, b = 1) = (100.times { a, b = b, a + b }; a)
      show { run }
    RUBY
  end
end
