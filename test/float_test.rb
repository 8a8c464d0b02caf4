# frozen_string_literal: true

require "test_helper"

class FloatTest < RutileTest
  def test_arithmetic_keeps_every_bit
    same_as_interpreter(<<~RUBY).counted("Float#+", "Float#-", "Float#*", "Float#/")
      def arithmetic(a, b) = [a + b, a - b, a * b, a / b]
      [1.5, 0.0, -0.0, 1e300, -1e-300, 5e-324, Float::INFINITY, Float::NAN].repeated_permutation(2) do |a, b|
        show { arithmetic(a, b).pack("G*").unpack1("H*") }
      end
    RUBY
  end

  def test_nan_is_unordered
    same_as_interpreter(<<~RUBY).counted("Float#<", "Float#<=", "Float#==", "Float#>=", "Float#>")
      def values(a, b) = [a < b, a <= b, a == b, a != b, a >= b, a > b]
      def branches(a, b) = [(1 if a < b), (2 unless a <= b), (3 if a == b), (4 if a != b), (5 unless a > b)]
      [1.0, 2.0, Float::NAN, 0.0, -0.0].repeated_permutation(2) { |a, b| show { values(a, b) + branches(a, b) } }
    RUBY
  end

  def test_results_cross_the_limits_of_flonums
    same_as_interpreter(<<~RUBY).counted("Float#*")
      def scale(x, factor) = Array.new(6) { x *= factor }
      show { scale(2.0**253, 2.0) }
      show { scale(2.0**-252, 0.5) }
      show { scale(-(2.0**-252), 0.5) }
      show { scale(0.0, -1.0) }
    RUBY
  end

  def test_mixed_operands
    same_as_interpreter(<<~RUBY).counted("Float#+", "Integer#*")
      def float_first(x, n) = [x + n, x / n, x < n, x == n]
      def integer_first(n, x) = [n * x, n - x, n >= x, n == x]
      [2.5, 2.0**53, 2.0**62].product([2, 0, 2**53, 2**53 + 1, FIXNUM_MAX, 2**62, 1r]) do |x, n|
        show { float_first(x, n) + integer_first(n, x) }
      end
    RUBY
  end

  def test_conversion_to_integers
    same_as_interpreter(<<~RUBY).counted("Float#to_i", "Float#floor")
      def convert(x) = [x.to_i, x.floor]
      [2.7, -2.7, -0.0, 2.0**62, -(2.0**62), 2.0**63, Float::NAN, -Float::INFINITY].each { |x| show { convert(x) } }
    RUBY
  end

  def test_unboxed_values_survive_calls_and_failed_guards
    same_as_interpreter(<<~RUBY).counted("Float#*": 8.., "Math#sqrt": (1..))
      def second(_, value) = [value].first
      def mix(x, y) = x * 2 + (x * 3 + (x * 4 + (x * 5 + (x * 6 + (x * 7 + (x * 8 + (x * 9 + second(x, y))))))))
      def root(x, y) = x * x + Math.sqrt(y)
      [[1.5, 2.0], [1e200, 3], [0.5, nil], [0.5, -1.0]].each do |x, y|
        show { mix(x, y) }
        show { root(x, y) }
      end
    RUBY
  end

  def test_a_converted_literal_waits_on_the_stack_across_a_call
    same_as_interpreter(<<~RUBY).counted("Integer#to_f", side_exit_count: 0)
      def other(x) = [x].first.to_s.size
      def waiting(x) = [255.to_f, other(x), 255.to_f / other(x), 0.to_f, other(x)]
      [1, 2.5].each { |x| show { waiting(x) } }
    RUBY
  end

  # The interpreter calls the method, and so shows its frame, unless both operands are flonums or both are on the heap.
  def test_modulo_by_zero
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
      def modulo(a, b) = a % b
      def computed(a, b) = (a * 1.0) % (b * 1.0)
      [1.5, 1e300].product([2.0, 0.0, -0.0, 0]) { |a, b| show { modulo(a, b) }; show { computed(a, b) } }
    RUBY
  end
end
