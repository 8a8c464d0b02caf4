# frozen_string_literal: true

require "test_helper"

class Tier2UnboxingTest < RutileTest
  def test_a_float_leaves_and_reenters_the_flonum_range
    optimized(<<~RUBY).counted(:unboxed_loop_value)
      def scale(x, by, seen = [], i = 0) = ((x *= by; seen << x; i += 1) while i < 120; seen.last(70))
      [[1.0, 1.01], [1.0, 20.0], [1.0, 0.05], [1e-300, 1e4], [-1.0, 1e-3], [1.0, -1e3]].each { |x, by| show { scale(x, by) } }
      edges = [1.727233711018889e-77, 2.0**-255, 2.0**256, 2.0**257].flat_map { [it.prev_float, it, it.next_float, -it] }
      show { (edges + [0.0, -0.0, 5e-324]).map { scale(it, 1.0).uniq } }
    RUBY
  end

  def test_a_float_on_the_heap_keeps_its_identity
    optimized(<<~RUBY)
      def same(x) = x
      def run(x, i = 0)
        y = z = x * 1.0
        kept = x
        (kept = same(kept); y = z = y * 1.0; i += 1) while i < 20
        [kept.equal?(x), y.equal?(z), y.equal?(x), [y].include?(z), [y] == [z], [x].include?(x * 1.0), { y => 1 }[z], y == z]
      end
      show { Array.new(60) { run(1.5) }.uniq }
      [1e300, -0.0, 0.0 / 0, 1.0 / 0].each { |x| show { Array.new(30) { run(x) }.uniq } }
    RUBY
  end

  def test_equal_computations_make_distinct_floats
    optimized(<<~RUBY)
      def twice(x) = (a = x * x; b = x * x; [a.equal?(b), a.equal?(a), 1e300.then { it.equal?(it) }])
      def fill(x) = Array.new(20) { x * x }.each_with_object({}.compare_by_identity) { |y, all| all[y] = 1 }.size
      def choose(x, flag) = (y = flag ? x : x + 0.0; y + 1.0; y.equal?(x))
      [2.0, 1e150].each { |x| show { Array.new(60) { [twice(x), fill(x), choose(x, it.odd?)] }.uniq } }
    RUBY
  end

  def test_a_deopt_boxes_a_shared_float_once
    optimized(<<~RUBY).counted(:deopt_count)
      def inner(y, box, n) = (n + 1; [y, box])
      def run(x, n) = (y = x * x; z, box = inner(y, [y], n); [y.equal?(z), y.equal?(box[0])])
      show { Array.new(70) { |i| i < 69 ? run(2.0, 1) : run(1e150, 1r) }.uniq }
    RUBY
  end

  def test_float_algebra_is_not_simplified
    optimized(<<~RUBY)
      def run(x) = [x + 0.0, x + 0, x - x, x * 0.0, 0.0 - x, -x, x / x, x / 10.0, (x + 1e16) - 1e16, x * 0.1 * 10.0,
                    x * x - 0.01, x.abs, x % 2.0, x == x, x != x, !(x < 1.0), x >= 1.0, x <=> 1.0, x.zero?]
      60.times { run(1.5) }
      [0.1, 3.0, -3.0, 0.0, -0.0, 0.0 / 0, 1.0 / 0, 5e-324].each { |x| show { run(x) } }
    RUBY
  end

  def test_integers_and_floats_compare_and_convert_exactly
    optimized(<<~RUBY)
      def compare(n, x) = [n == x, n < x, x < n, n >= x, n + x, n.to_f, n.fdiv(3), n.eql?(x)]
      def convert(x) = [x.to_i, x.floor, x.ceil, x.round]
      60.times { compare(it, 1.5); convert(it * 0.3) }
      [2**53, 2**53 + 1, FIXNUM_MAX, FIXNUM_MIN]
        .product([2.0**53, 2.0**62, -(2.0**62), 0.0 / 0]) { |n, x| show { compare(n, x) } }
      [0.49999999999999994, -0.5, 2.5, 2.0**52 + 1, 2.0**62, -(2.0**62), 2.0**63, 0.0 / 0, -1.0 / 0]
        .each { |x| show { convert(x) } }
    RUBY
  end

  def test_math_functions_at_the_edges_of_their_domains
    optimized(<<~RUBY)
      def root(x) = Math.sqrt(x)
      def unused(x) = (Math.log(x); Math.sqrt(x); :fine)
      def rest(x) = [Math.sin(x) + Math.cos(x) * x, Math.exp(x), x**0.5, x**2]
      60.times { |i| root(i + 0.5); unused(i + 0.5); rest(i + 0.5) }
      [-0.0, -1.0, 0.0 / 0, 1.0 / 0, 4, 10**400, 1r / 4, nil].product(%i[root unused rest]) { |x, name| show { send(name, x) } }
    RUBY
  end

  def test_a_loop_variable_is_sometimes_an_integer
    optimized(<<~RUBY)
      def run(n, x = 0, i = 0) = ((x = i % 30 == 29 ? 1 : x + 0.5; i += 1) while i < n; x)
      show { [90, 89, 0, 30, 31].map { run(it) } }
    RUBY
  end

  def test_more_floats_than_registers_survive_calls_and_rotation
    optimized(<<~'RUBY').counted(:unboxed_loop_value)
      names = Array.new(24) { "x#{it}" }
      eval <<~CODE
        def run(i = 0)
          #{names.each_with_index.map { |name, n| "#{name} = #{n}.5" }.join("; ")}
          while (i += 1) < 90
            #{names.join(", ")} = #{names.rotate.join(", ")}
            x0 += Math.sin(x1) + (x2 * x3).to_s.size
            x5 += 1r if i == 80
          end
          [#{names.join(", ")}]
        end
      CODE
      show { run }
    RUBY
  end
end
