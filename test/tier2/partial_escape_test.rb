# frozen_string_literal: true

require "test_helper"

# Objects that pass through joins and loops, or exist on some paths only.
class Tier2PartialEscapeTest < RutileTest
  POINT = <<~'RUBY'
    class Point
      attr_accessor :x, :y
      def initialize(x, y) = (@x = x; @y = y)
      def +(other) = Point.new(x + other.x, y + other.y)
      def inspect = "(#{x.inspect}, #{y.inspect})"
    end
  RUBY

  # How many objects a thousand turns of `code` make, once they are optimized.
  def made_by(code)
    with_rutile(POINT + <<~RUBY, "--opt-threshold=50 --sync").out.to_i
      def either(i) = i.odd? ? [i, 1] : [2, i]
      def price(n, opts = {}) = n * opts.fetch(:times, 1) + (opts[:plus] || 0)
      def tax(n, rate: 1, **rest) = n * rate + rest.size
      def relay(n, **opts) = tax(n, **opts)
      def turn(i, kept) = (#{code})
      def run(kept = [], i = 0) = (turn(i += 1, kept) while i < 1000)
      20.times { run }
      before = GC.stat(:total_allocated_objects)
      run
      p GC.stat(:total_allocated_objects) - before
    RUBY
  end

  def test_nothing_is_made_that_no_path_shows
    ["a, b = either(i); a - b", "point = Point.new(i, 1); point.x += 2 if i.odd?; point.x",
     "sum = Point.new(0, 0); 3.times { sum += Point.new(i, it) }; sum.x", "price(i, times: i) + price(i)",
     "price(i, { plus: 2 })", "relay(i, rate: i, more: 1)"].each { assert_operator made_by(it), :<, 10, it }
  end

  def test_an_object_is_made_only_where_it_escapes
    assert_includes 100..110, made_by("point = Point.new(i, 1); kept << point if i % 10 == 0; i + 1")
  end

  def test_only_the_last_turn_of_a_loop_makes_what_is_used_after_it
    code = "n = 0; (last = Point.new(i, n); n += 1) while n < 5; kept << last"
    assert_includes 1000..1010, made_by(code)
  end

  def test_an_object_that_some_paths_have_made_is_not_made_again_by_an_exit
    optimized(POINT + <<~RUBY).counted(:delayed_allocation, :rebuilt_object)
      def run(i, term, kept)
        point = Point.new(i, [i])
        kept << point if i % 3 == 0
        return i + term unless term == 0.5
        [point, point.equal?(kept.last), point.y.equal?(kept.last.y)]
      end
      kept = []
      40.times { run(it, 1, kept) }
      show { [run(42, 0.5, kept), run(43, 0.5, kept)] }
    RUBY
  end

  def test_a_joined_object_is_rebuilt_from_the_path_that_was_taken
    optimized(POINT + <<~RUBY).counted(:joined_object, :rebuilt_object)
      def run(i, term) = (point = twin = i.odd? ? Point.new(i, 1) : Point.new(2, i); twin.x += term; point.x == 0.5 + i ? point : 0)
      40.times { run(it, 1) }
      show { [run(1, 0.5), run(2, 0.5), run(4, nil)] }
    RUBY
  end

  def test_an_object_keeps_its_identity_under_two_names
    optimized(POINT + <<~RUBY)
      def run(i) = (a = Point.new(1, i); b = Point.new(2, i); c = i.odd? ? a : b; c.x += 10; a.x * 100 + b.x + (c.equal?(a) ? 1 : 0))
      def steps(n) = (first = now = Point.new(0, 0); n.times { now = Point.new(now.x + 1, 0) }; now.y = 7; first.y + now.x)
      def chain(n, list = nil) = (n.times { list = Point.new(it, list) }; list)
      show { Array.new(60) { [run(it), steps(it % 3), chain(it % 4)] }.last(6) }
    RUBY
  end

  def test_a_late_object_survives_collections
    optimized(POINT + <<~RUBY).counted(:delayed_allocation)
      def run(i, kept) = (point = Point.new("a\#{i}", [i.to_s, { at: i..i }]); kept << point if i.odd?; i)
      kept = []
      40.times { run(it, kept) }
      GC.stress = true
      6.times { run(it, kept) }
      GC.stress = false
      show { kept.last(4) }
    RUBY
  end

  def test_a_virtual_hash_is_rebuilt_whole
    optimized(<<~RUBY).counted(:removed_allocation, :rebuilt_object)
      def run(i, term) = (opts = { a: i, "b" => [i], 3 => nil }; opts[:a] += term; Float === opts[:a] ? opts : opts.size)
      40.times { run(it, 1) }
      show { run(1, 0.5).then { GC.start; [it, it[:a], it["b"], it.key?(3), it.merge(c: 1)] } }
    RUBY
  end
end
