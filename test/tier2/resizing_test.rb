# frozen_string_literal: true

require "test_helper"

# Pushing and popping without a call.
class Tier2ResizingTest < RutileTest
  def resized(program) = optimized(program).counted(:inline_resize)

  def test_arrays_of_every_kind_grow_and_shrink_as_the_vms_do
    resized(<<~RUBY)
      def fill(list, count) = (count.times { list << it }; list)
      def drain(list, count) = Array.new(count) { list.pop }
      fill([], 50); drain([1] * 40, 50)
      source = [*1..200]
      [[], [1, 2, 3], Array.new(7), Array.new(77), [*1..100], source[5..], source.dup].each do |list|
        show { [fill(list, 90).last(95), drain(list, 150), list, drain(list, 200).uniq, fill(list, 2)] }
      end
      show { source.sum }
      [[1], [*1..99], []].each { |list| show { fill(list.freeze, 1) }; show { drain(list, 1) } }
    RUBY
  end

  def test_lengths_and_items_are_read_again_through_an_alias
    resized(<<~RUBY)
      def shuffle(a, b, n) = [b.size, b[-1], a.push(n).size, b.size, b[-1], a.pop, b.size, b[-1]]
      show { Array.new(60) { |n| list = [0] * (n % 7 + 1); shuffle(list, n.odd? ? list : [9], n) } }
    RUBY
  end

  def test_an_old_array_keeps_its_young_items
    resized(<<~RUBY)
      def add(list, n) = list << "item \#{n}"
      list = []
      4.times { GC.start }
      3000.times { add(list, it); GC.start(full_mark: false) if it % 100 == 0 }
      GC.verify_internal_consistency
      show { list.compact.sum(&:size) }
    RUBY
  end
end
