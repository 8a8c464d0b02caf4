# frozen_string_literal: true

require "test_helper"

# The `new` of classes that `Data.define` makes.
class DataTest < RutileTest
  POINT = "Point = Data.define(:x, :y)\n"

  def test_members_are_given_by_place_or_by_keyword
    taken_in_both_tiers(<<~RUBY, :new_data)
      #{POINT}class Named < Point; end
      def make(n) = [Point.new(n, n * 0.5), Point.new(y: n, x: "a"), Point[n, nil], Named.new(1, n), Point.new(1, 2).x]
      show { Array.new(40) { make(it) }.last(2) }
      show { make(1).map { [it.frozen?, Ractor.shareable?(it), it == Marshal.load(Marshal.dump(it))] } }
      show { make(1).first.instance_variable_set(:@a, 1) }
      show { [make(1).first.with(x: 5), make(2).first.dup.frozen?, make(1)[0].object_id == make(1)[0].object_id] }
    RUBY
  end

  def test_other_calls_are_the_vms
    same_as_interpreter(<<~RUBY).counted(new_data: 0)
      #{POINT}Checked = Data.define(:x) { def initialize(x:) = super(x: x.to_i) }
      show { Point.new(1) }
      show { Point.new(1, 2, 3) }
      show { Point.new(x: 1, z: 2) }
      show { Point.new(1, y: 2) }
      show { Point.new("x" => 1, "y" => 2) }
      show { [Checked.new("1"), Data.define.new] }
    RUBY
  end

  def test_a_later_initialize_is_called
    taken_in_both_tiers(<<~RUBY, :new_data)
      #{POINT}def make(n) = Point.new(n, 2)
      40.times { make(it) }
      Point.class_eval { def initialize(x:, y:) = super(x: y, y: x) }
      show { make(1) }
    RUBY
  end

  def test_one_that_does_not_escape_is_made_only_for_an_exit
    optimized(<<~RUBY).counted(:removed_allocation, :rebuilt_object)
      #{POINT}def area(n) = (point = Point.new(n, 2); size = point.x * point.y; size > 500 ? [point, point.frozen?] : size)
      show { Array.new(70) { area(it < 66 ? it : it * 9) }.last(6) }
    RUBY
  end
end
