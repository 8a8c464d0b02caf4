# frozen_string_literal: true

require "test_helper"

class IntegerTest < RutileTest
  def test_sums_and_products_overflow_into_bignums
    same_as_interpreter(<<~RUBY).counted("Integer#+", "Integer#-", "Integer#*")
      def add(a, b) = a + b
      def subtract(a, b) = a - b
      def multiply(a, b) = a * b
      [1, 0, -1, 2**31, -2**31, FIXNUM_MAX, FIXNUM_MIN, FIXNUM_MAX + 1].repeated_permutation(2) do |a, b|
        show { [add(a, b), subtract(a, b), multiply(a, b)] }
      end
    RUBY
  end

  def test_steps_cross_the_limits
    same_as_interpreter(<<~RUBY).counted("Integer#succ", "Integer#pred", "Integer#-@", "Integer#abs")
      def steps(n) = [n.succ, n.pred, -n, n.abs, 1 - n, 2 * n]
      [5, -5, FIXNUM_MAX, FIXNUM_MIN, 0].each { |n| show { steps(n) } }
    RUBY
  end

  def test_division_rounds_down_and_raises_on_zero
    same_as_interpreter(<<~RUBY).counted("Integer#/", "Integer#%")
      def divide(a, b) = [a / b, a % b]
      [7, -7, 0, FIXNUM_MAX, FIXNUM_MIN].product([2, 3, 1, -1, -3, 0, FIXNUM_MIN]) { |a, b| show { divide(a, b) } }
    RUBY
  end

  def test_division_by_constants
    same_as_interpreter(<<~RUBY).counted("Integer#/": 4.., "Integer#%": (4..))
      def divide(n) = [n / 1, n % 1, n / 8, n % 8, n / 10, n % 10, n / 0x100_0000_0000, n % 0x100_0000_0000]
      [17, -17, -8, 0, FIXNUM_MAX, FIXNUM_MIN].each { |n| show { divide(n) } }
    RUBY
  end

  def test_shifts_of_every_length
    same_as_interpreter(<<~RUBY).counted("Integer#<<", "Integer#>>", "Integer#[]")
      def shifts(n, count) = [n << count, n >> count, n[count]]
      [1, -1, 3, FIXNUM_MAX, FIXNUM_MIN].product([*0..66, -1, -64]) { |n, count| show { shifts(n, count) } }
    RUBY
  end

  def test_a_loop_variable_grows_into_a_bignum_and_back
    same_as_interpreter(<<~RUBY).counted("Integer#*", "Integer#/", side_exit_count: 0..5)
      def there_and_back(n, steps)
        steps.times { n *= 3 }
        top = n
        n /= 3 while n > 100
        [top, n]
      end
      show { there_and_back(7, 90) }
    RUBY
  end

  def test_more_live_values_than_registers
    same_as_interpreter(<<~RUBY).counted("Integer#+": (12..))
      def nest(n) = (n + 1) - ((n + 2) - ((n + 3) - ((n + 4) - ((n + 5) - ((n + 6) - ((n + 7) - ((n + 8) -
        ((n + 9) - ((n + 10) - ((n + 11) - (n + 12) * 2))))))))))
      [1, FIXNUM_MAX - 11, FIXNUM_MAX - 5, 0.5].each { |n| show { nest(n) } }
    RUBY
  end
end
