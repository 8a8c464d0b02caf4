# frozen_string_literal: true

require "test_helper"

# Where `ObjectSpace.trace_object_allocations` says that an object was made.
class AllocationTracingTest < RutileTest
  SETUP = <<~RUBY
    require "objspace"
    def origin(object) = %i[sourcefile sourceline class_path method_id].map { ObjectSpace.send("allocation_\#{it}", object) }
    Pair = Struct.new(:left, :right)
    def rest(*items) = items
    def options(**given) = given
  RUBY

  def test_strings
    traced("String#[]", "String#+", "Integer#to_s", value: '"word".dup.tap(&:ascii_only?)', makers: <<~'RUBY')
      value[1]
      value + value
      value.send(:+, value)
      value + Class.new(String).new("s")
      value + "s".b
      value.b
      +value.dup.freeze
      value.succ
      value.size.to_s
      :word.to_s
      "#{value.size * 11}."
      value.gsub(/z/, "y")
      "plain"
    RUBY
  end

  def test_floats_that_are_objects
    traced("Float#*", "Math#sqrt", value: "1e300", makers: <<~RUBY)
      value * value
      value + 1.0
      value - 1
      2 * value
      value / 1e-5
      value % 3e299
      value**1.01
      Math.sqrt(value)
      Math.exp(500)
      0.0 * -1.0
    RUBY
  end

  def test_integers_that_are_objects
    traced(value: "FIXNUM_MAX", makers: <<~RUBY)
      value + 1
      -2 - value
      value * 3
      value.succ
      value << 3
      value**2
    RUBY
  end

  def test_literals_objects_and_arguments
    traced(:inline_allocation, value: "7", makers: <<~RUBY)
      [value, value]
      [1, 2]
      [*value, 1]
      { value: }
      (1..value)
      Object.new
      Pair.new(value, 2)
      rest(value, 1)
      options(value:)
      Enumerator::Yielder.new { it }.yield([value])
    RUBY
  end

  def test_an_object_that_optimized_code_could_do_without
    optimized(SETUP + <<~RUBY).counted(:removed_allocation)
      def make(number) = [number]
      def use(number)
        list = make(number)
        spare = [number]
        number % 150 == 149 ? [origin(list), origin(spare)] : list[0] + spare[0]
      end
      100.times { use(it) }
      ObjectSpace.trace_object_allocations { p Array.new(160) { use(it + 140) }.grep(Array) }
    RUBY
  end

  def test_an_operator_at_a_site_of_many_classes
    in_both_tiers(SETUP + <<~RUBY, :dynamic_call)
      def double(value) = value + value
      others = Array.new(12) { Class.new { def +(other) = other }.new }
      ObjectSpace.trace_object_allocations do
        p Array.new(30) { [*others, "a", 1e300, FIXNUM_MAX, [1]].map { origin(double(it)) }.last(4) }.uniq
      end
    RUBY
  end

  private

  # Each maker is a method of its own, whose result passes through another before it is stored.
  def traced(*paths, value:, makers:)
    makers = makers.lines(chomp: true)
    in_both_tiers(SETUP + <<~RUBY, *paths)
      #{makers.each_with_index.map { |maker, index| "def make#{index}(value)\n  #{maker}\nend" }.join("\n")}
      #{makers.each_index.map { "def pass#{it}(value) = [make#{it}(value)]" }.join("\n")}
      def all(value) = [#{makers.each_index.map { "pass#{it}(value)[0]" }.join(", ")}]
      value = #{value}
      40.times { all(value) }
      2.times do
        ObjectSpace.trace_object_allocations { puts Array.new(120) { all(value).map { origin(it) } }.uniq.flatten(1).map(&:inspect) }
        40.times { all(value) }
      end
    RUBY
  end

  def in_both_tiers(program, *paths)
    same_as_interpreter(program, "--max-tier=1").counted(*paths)
    optimized(program).counted(*paths)
  end
end
