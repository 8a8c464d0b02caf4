# frozen_string_literal: true

require "test_helper"

# `Class#new` as a method. Ruby 3.4 always calls it, and 4.0 does wherever the call is not written plainly.
class ConstructionTest < RutileTest
  CLASSES = <<~RUBY
    Bare = Class.new
    Pair = Struct.new(:a, :b)
    class Box
      def initialize(a = 1, *rest, key: :none) = (@a = a; @rest = rest; @key = key; @got = yield(self) if block_given?)
      def inspect = [@a, @rest, @key, @got].inspect
    end
    class Picky
      def initialize(n) = (raise ArgumentError, caller(0).join(" < ") if n == 55; @n = n; :ignored)
      def inspect = @n.inspect
    end
    NONE = nil
  RUBY

  def test_each_kind_of_class_and_argument
    taken_in_both_tiers(CLASSES + <<~RUBY, :construction)
      def make(n, &block)
        [Bare.new(&NONE).class, Pair.new(n, 2, &NONE), Box.new(&NONE), Box.new(n, 2, 3, key: n, &block), Box.new(*[n, n], &NONE)]
      end
      60.times { |n| p make(n), make(n) { it.class } }
    RUBY
  end

  def test_its_frame_is_seen_and_can_be_raised_through
    taken_in_both_tiers(CLASSES + <<~RUBY, :construction)
      def make(n) = Picky.new(n, &NONE)
      def wrong(n) = n == 57 ? Bare.new(n, &NONE) : Picky.new(*[n] * (n == 58 ? 2 : 1), &NONE)
      60.times { |n| show { make(n) }; show { wrong(n) } }
    RUBY
  end

  def test_a_lost_bet_in_initialize_still_gives_the_object
    optimized(<<~RUBY).counted(:construction, :deopt_count)
      class Sum; attr_reader :n; def initialize(a) = @n = a + 1; end
      def make(a) = Sum.new(a, &nil).n
      p (1..80).map { make(it < 70 ? it : it * 0.5) }.last(12), make(FIXNUM_MAX)
    RUBY
  end

  def test_a_change_within_initialize
    ["TracePoint.new(:c_return) { p it.method_id if it.method_id == :new }.enable", "def Box.new(*) = :own",
     "Box.define_method(:initialize) { |*| }", "Box.singleton_class.undef_method(:allocate)", "GC.compact",
     "p binding.local_variables", "Fiber.new { p caller }.resume"].each do |change|
      taken_in_both_tiers(<<~RUBY, :construction)
        $VERBOSE = nil
        class Box; def initialize(n) = (change if n == 50; @n = n); def inspect = @n.inspect; end
        def change = (#{change})
        def make(n) = Box.new(n, &nil)
        p Array.new(53) { make(it) }.last(4)
      RUBY
    end
  end

  def test_leaving_a_block_of_initialize
    same_as_interpreter(CLASSES + <<~RUBY)
      def broken(n) = Box.new(n) { break :out if n.odd? }
      def returned(n) = [Box.new(n) { return :out if n.odd? }]
      60.times { p [broken(it), returned(it)] }
    RUBY
  end
end
