# frozen_string_literal: true

require "test_helper"

class ArrayTest < RutileTest
  def test_reads_inside_and_outside
    same_as_interpreter(<<~RUBY).counted("Array#[]")
      def at(array, index) = array[index]
      [[1, 2, 3], [], [*1..200], [*1..200][50, 100]].product([0, 2, 3, -1, -3, -4, 99, FIXNUM_MIN, 1.9, 1..]) do |a, i|
        show { at(a, i) }
      end
    RUBY
  end

  def test_writes_grow_the_array_or_raise
    same_as_interpreter(<<~RUBY).counted("Array#[]=")
      def put(array, index) = array.tap { array[index] = :new }
      [0, 2, 3, 6, -1, -4, FIXNUM_MAX].each { |index| show { put([1, 2, 3], index) } }
      show { put([1].freeze, 0) }
    RUBY
  end

  def test_a_write_does_not_reach_an_array_that_shares_the_items
    same_as_interpreter(<<~RUBY).counted("Array#[]=")
      def put(array) = array[0] = :new
      original = [*1..200]
      [[1], original.dup, original[1..]].each { |array| show { [put(array), array.first(2), original.first(2)] } }
    RUBY
  end

  def test_items_move_as_the_array_grows
    same_as_interpreter(<<~RUBY).counted("Array#<<", "Array#pop", "Array#size")
      def grow(array) = (array << array[-1] + array[0] while array.size < 300; [array.pop, array.size, array[150]])
      show { grow([1]) }
      show { grow([1].freeze) }
    RUBY
  end

  def test_literals_and_destructuring
    same_as_interpreter(<<~RUBY).counted(compiled_iseq_count: (3..))
      def build(a, b) = [[], [1, 2], [a, b], [*a, b], [a, *b], [*a, *b], [a, b].hash == [a, b].hash]
      def split(list) = (a, (b, c), *d, e = list; [a, b, c, d, e])
      [[1, 2], [[1, 2], nil], [nil, [3]]].each { |a, b| show { build(a, b) } }
      [[1, [2, 3], 4, 5], [1], [], 7, nil].each { |list| show { split(list) } }
    RUBY
  end

  def test_a_subclass_may_override
    same_as_interpreter(<<~RUBY).counted("Array#[]", :ruby_call)
      class Ring < Array
        def [](index) = super(index % size)
      end
      def fifth(list) = list[4]
      [[1, 2], Ring[1, 2, 3], [*1..5]].each { |list| show { fifth(list) } }
    RUBY
  end
end
