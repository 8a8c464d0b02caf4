# frozen_string_literal: true

require "test_helper"

class Tier2TemplateEdgesTest < RutileTest
  def test_sum_changes_its_arithmetic_on_the_way
    optimized(<<~RUBY).counted(:template)
      def total(list, start) = list.sum(start) { it }
      inf = Float::INFINITY
      money = Class.new { def coerce(n) = [n, 7]; def inspect = "money" }.new
      tails = [[], [FIXNUM_MAX] * 3, [2**70, -(2**70)], [1r / 3, 2r / 3], [1r / 3, 0.1, 2**70, 1r / 7], [0.1] * 10,
               [1e100, 1.0, -1e100], [inf, 1.0], [inf, -inf, 1], [0.0 / 0, inf], [1e308, 1e308, -1e308],
               [3.0, 1e100, -1e100, 1i, 0.1], [money, *[0.1] * 10], [0.1, 0.2, money, 0.3], [nil], [0.5, "a"]]
      [[1] * 60, [0.1] * 60].product(tails) { |head, tail| show { total(head + tail, 0) } }
      [0.0, -0.0, 1r, 2**70, "", [], nil].product([[], [-0.0], [[1]], [0.1] * 10]) { |start, list| show { total(list, start) } }
    RUBY
  end

  def test_sum_keeps_its_compensation_across_failed_guards
    optimized(<<~RUBY, "--fail-guards=50").counted(:template, :deopt_injected)
      def total(list) = list.sum { it * 1.0 }
      show { Array.new(60) { total([1e16, *[0.1, 1.0] * 40, -1e16]) }.uniq }
    RUBY
  end

  def test_sum_ignores_a_redefined_plus_where_c_does
    optimized(<<~RUBY).counted(:template)
      $VERBOSE = nil
      def total(list) = list.sum { |x| Float.define_method(:+) { |_| 42.0 } if x == 60; x * 0.5 }
      show { Array.new(20) { total([*1..50]) }.uniq }
      2.times { show { total([*1..70]) } }
    RUBY
  end

  def test_counting_to_unusual_limits
    optimized(<<~RUBY).counted(:template)
      def up(a, b, seen = []) = [a.upto(b) { seen << it }, seen]
      def down(a, b, seen = []) = [b.downto(a) { seen << it }, seen]
      def range(a, b, seen = []) = [(a..b).each { seen << it; break if seen.size > 5 },
                                    (a...b).each { seen << it; break if seen.size > 9 }, seen]
      def by(a, b, step, seen = []) = [a.step(b, step) { seen << it; break if seen.size > 5 }, seen]
      60.times { up(1, 4); down(1, 4); range(1, 4); by(1, 9, 2) }
      [[FIXNUM_MAX - 2, FIXNUM_MAX], [FIXNUM_MAX - 1, FIXNUM_MAX + 1],
       [FIXNUM_MIN, FIXNUM_MIN + 2], [FIXNUM_MIN - 1, FIXNUM_MIN],
       [3, 3], [4, 3], [1, 3.5], [1.0, 3], [1, nil], [nil, 1], %w[a c]].each do |a, b|
        %i[up down range].each { |name| show { send(name, a, b) } }
        [1, -1, 0, 0.5, FIXNUM_MAX, FIXNUM_MIN].each { |step| show { by(a, b, step) } }
      end
    RUBY
  end

  def test_short_arrays_and_odd_sizes
    optimized(<<~RUBY).counted(:template)
      def fold(list) = [list.inject { |a, b| a + b }, list.inject(nil) { |_, b| b }, list.all? { it }, list.none? { it },
                        list.find { !it }, list.index { !it }, list.count { it }, list.select { it }, list.reject { it }]
      def build(size) = Array.new(size) { it }
      60.times { fold([1, 2, 3]); build(3) }
      [[], [nil], [false], [0], [[1], [2]], Class.new(Array)[1, 2]].each { |list| show { fold(list).map { [it, it.class] } } }
      [0, -1, 2.9, nil, [1, 2], FIXNUM_MAX, 2**70].each { |size| show { build(size) } }
    RUBY
  end

  def test_elements_are_spread_over_parameters
    optimized(<<~RUBY).counted(:template)
      def run(list, seen = [])
        list.each_with_index { |*all| seen << all }.each_with_index { |one| seen << one }
        list.each_with_index { |(a, b), i| seen << [a, b, i] }
        list.each_with_object(0) { seen << it }
        for a, b in list do seen << [b, a] end
        [seen, list.map { |a,| a }, list.map { _1 },
         list.find { |a, b| b }, list.inject(0) { |*all| all }, list.count { |a, b| b }]
      end
      60.times { run([[1, 2], [3, 4]]) }
      show { run([[1], 2, [3, 4, 5], [], nil, Class.new { def to_ary = [8, 9]; def inspect = "pair" }.new]) }
    RUBY
  end

  def test_enumerable_methods_call_a_redefined_each
    optimized(<<~RUBY).counted(:template)
      def run(list, range) = [list.inject { |a, b| a + b }, list.each_with_object([]) { |x, all| all << x }, list.map { it },
                              [].tap { |all| list.each_with_index { |x, i| all << [x, i] } }, list.find { it }, range.map { it }]
      60.times { run([1, 2], 1..2) }
      show { run([1, 2].tap { |list| def list.each = yield(7) }, Class.new(Range) { def each = yield(8) }.new(1, 2)) }
      [Array, Range].each { it.prepend(Module.new { def each = super { |x| yield x * 10 } }) }
      p run([1, 2], 1..2)
    RUBY
  end

  def test_assigning_to_the_parameter_or_the_bound_does_not_steer_the_loop
    optimized(<<~RUBY).counted(:inlined_block)
      def run(n, list, total = 0)
        1.upto(n) { |i| i += 5; n -= 1; total += i }
        for j in 0...70 do j *= 2; total += j end
        list.each_with_index { |x, i| list = nil; i -= 1; total += x * i }
        [total, n, j]
      end
      show { Array.new(20) { run(70, [*1..70]) }.uniq }
    RUBY
  end

  def test_break_leaves_only_its_own_iterator
    optimized(<<~RUBY).counted(:direct_break)
      def guarded(log) = begin; yield; ensure; log << :left; end
      def run(n, log = []) = [1 + 9.times { |i| break i if (0..9).each { |j| break j * 0.5 if i + j == n } == 1.5 },
                              guarded(log) { break n }, log]
      show { Array.new(70) { run(it < 60 ? 7 : it - 55) }.uniq }
    RUBY
  end
end
