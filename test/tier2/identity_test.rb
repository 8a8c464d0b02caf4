# frozen_string_literal: true

require "test_helper"

class Tier2IdentityTest < RutileTest
  def test_equal_computations_give_distinct_objects
    optimized(<<~RUBY)
      def f(x, y) = (x * y).equal?(x * y)
      50.times { f(1.5, 2.0) }
      p f(1e300, 2.0), f(-0.0, 1.0)
      def g(x, y) = (x * y).equal?(x * y)
      p 100.times.map { g(1e300, 2.0) }.tally
    RUBY
  end

  def test_equal_nans_are_rebuilt_as_distinct_objects
    optimized(<<~RUBY)
      def f(x, y)
        a = x - y
        b = x - y
        l = [a]; m = [b]
        return l == m if x > 10.0
        0
      end
      200.times { f(1.5, 2.0) }
      p f(Float::INFINITY, Float::INFINITY)
      def g(x, y, c)
        l = [x * y * 0.0 * y]; m = [x * y * 0.0 * y]
        return l == m if c
        0
      end
      200.times { g(1.5, 2.0, false) }
      p g(1e70, 1e70, true)
      def h(x, c)
        y = x * x * x * x * x * x
        l = [y - y]; m = [y - y]
        return l == m if c
        0
      end
      200.times { h(1.5, false) }
      p h(1e70, true)
    RUBY
  end

  def test_an_alias_sees_the_shape_that_two_new_variables_give
    optimized(<<~RUBY)
      class Foo; attr_accessor :a, :b; end
      Q = Foo.new
      def f(c, q)
        o = Foo.new
        t = c ? o : q
        x = t.a
        o.a = 1
        o.b = 2
        t.a
      end
      p 200.times.map { |i| f(i.odd?, Q) }.tally
    RUBY
  end
end
