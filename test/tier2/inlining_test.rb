# frozen_string_literal: true

require "test_helper"

class Tier2InliningTest < RutileTest
  def test_arguments_reach_inlined_parameters
    optimized(<<~RUBY).counted(:inlined_frame)
      def take(a, b = a * 2, *rest, z, k: b + 1, **more) = (a += 1; rest << a; [a, b, rest, z, k, more])
      def pass(...) = take(...)
      def run(i, list) = [take(i, i += 1), take(i, 1, 2, 3, k: i *= 2), pass(i, 0.5, other: i), take(*list), list, i]
      show { Array.new(70) { |i| run(i, i < 66 ? [1, 2, 3] : [1, 2, 3, 4, 5].first(i - 64)) }.last(6) }
      show { run(1, [1]) }
    RUBY
  end

  # Tier 1 compiles `long` before its constant has ever been looked up.
  def test_the_first_lookup_of_a_constant_does_not_keep_a_method_from_being_inlined
    optimized(<<~RUBY).counted(:inlined_frame)
      SCALE = 3
      def long(n) = (n * SCALE#{" + n" * 30}) & 0xffff
      def run(i = 0, sum = 0) = (sum += long(i) while (i += 1) < 1000; sum)
      show { run }
    RUBY
  end

  def test_a_polymorphic_site_meets_a_stranger
    optimized(<<~RUBY).counted(:polymorphic_site, :inlined_method)
      class Square; def area = 4; end
      class Circle; def area = 3.14; end
      class Hidden < Square; private :area; end
      class Ghost; def method_missing(*) = 1r; end
      def total(shapes, sum = 0) = (shapes.each { sum += it.area }; sum)
      usual = [Square.new, Circle.new] * 30
      odd = Square.new.tap { def it.area = 1000 }
      [usual[0], odd, Hidden.new, Ghost.new, nil].each { |last| show { total(usual + [last]) } }
    RUBY
  end

  def test_recursion_keeps_each_level_apart
    optimized(<<~RUBY).counted(:inlined_frame)
      def fib(n, leaf) = n < 2 ? leaf + n : fib(n - 1, leaf) + fib(n - 2, leaf)
      def even(n) = n == 0 ? yield(n) : odd(n - 1) { yield it + n }
      def odd(n) = n == 0 ? yield(n) : even(n - 1) { yield it * n }
      [0, FIXNUM_MAX / 100, 0.5, nil].each { |leaf| show { fib(12, leaf) } }
      show { Array.new(70) { |i| even(i < 60 ? 5 : 45) { it } }.uniq }
    RUBY
  end

  def test_a_yield_meets_other_kinds_of_block
    optimized(<<~RUBY).counted(:inlined_frame)
      def give(item) = block_given? ? yield(item) : :none
      def spread(item) = give(item) { |a, (b, c), d = 4| [a, b, c, d] }
      def run(item, &) = give(item, &)
      pair = Class.new { def to_ary = [:to, :ary] }.new
      show { ([[1, [2, 3]]] * 60 + [[1], [1, 2, 3, 4], 5, [], pair, [0, pair]]).map { spread(it) }.uniq }
      usual = proc { |a, b| a + b }
      show { Array.new(60) { run([it, 1], &usual) }.sum }
      [proc { |a| a }, ->(a, b) { a }, :size.to_proc, [[7, 8]].method(:index).to_proc, nil].each { |b| show { run([7, 8], &b) } }
    RUBY
  end

  def test_closures_of_one_block_have_their_own_variables_and_self
    optimized(<<~RUBY).counted(:inlined_block)
      class Counter
        def initialize(step) = @step = step
        def closure(n = 0) = -> { n += @step }
      end
      def run(first, second, i = 0, total = 0) = ((total += first.() - second.() * 2; i += 1) while i < 60; total)
      one, two, half = [1, 2, 0.5].map { Counter.new(it).closure }
      [[one, two], [two, one], [one, one], [half, one]].each { |a, b| show { run(a, b) } }
    RUBY
  end

  def test_inlined_frames_keep_their_own_class_scope_and_super
    optimized(<<~RUBY).counted(:inlined_frame)
      module Twice; def rate(n) = (n *= 2; [1].each { return super + self.class::BASE }); end
      class A; BASE = 1; @@seen = 0; def rate(n) = (@@seen += 1; n + BASE); def name = [__method__, __callee__]; end
      class B < A; BASE = 10; include Twice; alias title name; end
      class C; BASE = 100; prepend Twice; def rate(n) = n - BASE; end
      def run(item, b, n) = [item.rate(n), b.name, b.title]
      show { Array.new(70) { |i| run(i < 60 ? B.new : C.new, B.new, i) }.last(12) }
      show { A.class_variable_get(:@@seen) }
    RUBY
  end

  def test_initialize_returns_early_or_raises
    optimized(<<~RUBY).counted(:inlined_frame)
      class Base; def initialize(a) = (@a = 100 / a; 42); end
      class Item < Base
        def initialize(a) = (return if a == 5; super; @b = yield(a))
        def to_a = instance_variables.map { [it, instance_variable_get(it)] }
      end
      def make(a) = Item.new(a) { |n| break [:broke] if n == 3; n * 0.5 }.to_a
      show { 70.downto(1).map { make(it) }.last(6) }
      show { make(0) }
    RUBY
  end

  def test_return_from_procs_and_lambdas
    optimized(<<~RUBY).counted(:inlined_frame)
      def apply(code, i) = code.call(i) + 1
      def orphan = proc { |i| return :gone if i == 60; i }
      def breaker = proc { |i| break :gone if i == 60; i }
      def run(code) = Array.new(62) { apply(code, it) }.last(3)
      show { run(->(i) { [1].each { return -1 if i == 60 }; i }) }
      def home = run(proc { |i| return :home if i == 60; i })
      show { home }
      show { run(orphan) }
      show { run(breaker) }
    RUBY
  end
end
