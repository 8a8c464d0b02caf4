# frozen_string_literal: true

require "test_helper"

class AllocationTest < RutileTest
  def test_initialize_takes_every_kind_of_argument
    same_as_interpreter(<<~RUBY).counted(allocation: (3..))
      class Point
        attr_reader :state
        def initialize(x, y = 0, unit: :m) = @state = [x, y, unit, (yield if block_given?)]
      end
      show { [Point.new(1), Point.new(1, 2), Point.new(1, unit: :km), Point.new(*[3, 4]) { 5 }].map(&:state) }
      show { Point.new }
      show { Object.new(1) }
    RUBY
  end

  def test_many_classes_at_one_site
    same_as_interpreter(<<~RUBY).counted(:allocation)
      class Plain; end
      class Custom; def self.new = :custom; end
      class Hidden; private_class_method :new; end
      def make(kind) = kind.new.class
      [Plain, Custom, String, Array, RuntimeError, Hidden, Integer, Kernel, Plain].each { |kind| show { make(kind) } }
    RUBY
  end

  def test_new_and_initialize_are_redefined
    same_as_interpreter(<<~RUBY).counted(:allocation, :invalidation_count)
      class Widget; attr_reader :state; end
      def make = Widget.new.state
      show { make }
      class Widget; def initialize = @state = caller(0, 2); end
      show { make }
      def Widget.new = Struct.new(:state).new(:overridden)
      show { make }
    RUBY
  end

  def test_objects_are_sized_for_initialize
    same_as_interpreter(<<~'RUBY').counted(:allocation, side_exit_count: 0)
      require "objspace"
      Prelude.recount
      [1, 4, 9, 20].each do |count|
        body = Array.new(count) { "@v#{it} = 1" }.join("; ")
        eval("class Box#{count}; def initialize = (#{body}); end; class Sub#{count} < Box#{count}; def initialize = @w = 1; end")
        show { eval("[Box#{count}.allocate, Box#{count}.new, Sub#{count}.new]").map { ObjectSpace.memsize_of(it) } }
      end
    RUBY
  end

  def test_attaching_leaves_the_size_of_objects_alone
    same_as_interpreter(<<~RUBY).counted(:allocation)
      require "objspace"
      class Triple; def initialize = (@a = @b = @c = nil); end
      def size = ObjectSpace.memsize_of(Triple.new)
      show { size }
    RUBY
  end
end
