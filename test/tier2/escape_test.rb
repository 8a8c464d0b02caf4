# frozen_string_literal: true

require "test_helper"

class Tier2EscapeTest < RutileTest
  POINT = <<~'RUBY'
    class Point
      attr_accessor :x, :y
      def initialize(x, y) = (@x = x; @y = y + 1)
      def +(other) = Point.new(x + other.x, y + other.y)
      def inspect = "(#{instance_variables.map { "#{it}=#{instance_variable_get(it).inspect}" }.join(" ")})"
    end
  RUBY

  def test_objects_arrays_and_ranges_are_removed
    ["(Point.new(i, 0.5) + Point.new(1, i)).y", "(a, b = [i, i + 1]; [a, [b]][1][0])",
     "(n = 0; (i..i + 2).each { n += it }; n)"].each do |code|
      optimized(POINT + <<~RUBY).counted(:removed_allocation)
        def run(total = 0) = (200.times { |i| total += #{code} }; total)
        show { run }
      RUBY
    end
  end

  def test_nested_aliased_and_cyclic_objects_are_rebuilt
    optimized(POINT + <<~RUBY).counted(:removed_allocation, :rebuilt_object)
      def run(i)
        point = Point.new(i * 0.5, i)
        pair = [point, point, i..i + 1, nil]
        twin = Point.new(i * 0.5, i)
        twin.x = pair
        pair[3] = twin
        return point.y unless i == 70
        pair[0].y = :changed
        [point, pair[1].equal?(point), twin.x[3].equal?(twin), pair[2], pair[2].frozen?, pair.frozen?, pair << 1]
      end
      show { Array.new(72) { run(it) }.last(3) }
    RUBY
  end

  def test_a_half_initialized_object_is_rebuilt
    optimized(POINT + <<~RUBY).counted(:removed_allocation, :rebuilt_object)
      class Odd; def +(_) = ObjectSpace.each_object(Point).select { it.x == :last }.inspect; end
      def run(x, y) = Point.new(x, y).y
      show { Array.new(70) { run(:usual, it) }.last }
      show { run(:last, Odd.new) }
      show { run(:usual, nil) }
    RUBY
  end

  def test_a_rebuilt_object_has_the_fields_of_that_moment
    optimized(POINT + <<~RUBY).counted(:removed_allocation)
      def run(a, b)
        point = Point.new(1, 2)
        point.x = 10
        point.y += a
        point.x = 20
        point.y += b
        point.x += 1
        point.x + point.y
      end
      show { Array.new(70) { run(it, it) }.last }
      show { [run(1, FIXNUM_MAX), run(0.5, 1)] }
    RUBY
  end

  def test_an_object_is_carried_around_a_loop
    optimized(POINT + <<~RUBY)
      def run(first, i = 0)
        now = before = first
        (before = now; now += Point.new(i == 70 ? 0.5 : 1, 0); before.x = -1 if i == 80; i += 1) while i < 81
        [first, before, now, now.equal?(before)]
      end
      def merge(i) = (a = [1]; b = [2]; c = i.odd? ? a : b; c[0] += i; a[0] * 1000 + b[0])
      show { [run(Point.new(0, 0)), Array.new(70) { merge(it) }.last(2)] }
    RUBY
  end

  def test_an_object_escapes_on_a_rare_arm
    optimized(POINT + <<~RUBY)
      def run(kept = [], total = 0)
        900.times { |i| point = Point.new(i, i); kept << point << point if i % 60 == 59; point.x += 1; total += point.x }
        [total, kept.last(4), kept.uniq(&:object_id).size]
      end
      def frozen(i) = (point = Point.new(i, i); point.freeze if i == 70; point.x = 1)
      def receiver(i) = (list = [i]; i == 70 ? list.missing : list[0])
      show { run }
      show { 80.times { frozen(it) } }
      show { 80.times { receiver(it) } rescue $!.receiver }
    RUBY
  end

  def test_a_removed_array_is_indexed_out_of_its_bounds
    optimized(<<~RUBY)
      def read(i) = [10, 20.5, 30][i]
      def write(i, x) = (list = [x, x]; list[i] = 1; [list.size, list[0], list[-1]])
      60.times { read(it % 3); write(it % 2, it) }
      [-1, -3, -4, 3, 40, 1.9, 0..1].each { |i| show { read(i) }; show { write(i, 0) } }
    RUBY
  end

  def test_an_unused_range_still_checks_its_ends
    optimized(<<~RUBY)
      def run(a, b) = (range = (a..b); 1)
      class Loud; def <=>(_) = (p caller(0, 2); 0); end
      60.times { run(it, 99) }
      [[1, "a"], [1, nil], [1.0, 0.0 / 0], [Loud.new, 1]].each { |a, b| show { run(a, b) } }
    RUBY
  end
end
