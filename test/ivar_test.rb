# frozen_string_literal: true

require "test_helper"

class IvarTest < RutileTest
  def test_reads_writes_and_additions
    same_as_interpreter(<<~RUBY).counted(:ivar_read, :ivar_write, :ivar_add)
      class Tally
        def initialize = @count = 0
        def bump = [@count += 1, @unset, defined?(@count), defined?(@unset)]
      end
      3.times { tally = Tally.new; 2.times { show { tally.bump } } }
    RUBY
  end

  def test_many_shapes_at_one_site
    same_as_interpreter(<<~'RUBY').counted(ivar_read: 3.., ivar_write: (3..))
      class Bag
        def initialize(padding) = (padding.times { |n| instance_variable_set(:"@pad#{n}", n) }; @value = padding)
        def double = @value *= 2
      end
      bags = Array.new(30) { |padding| Bag.new(padding) }
      2.times { show { bags.map(&:double) } }
    RUBY
  end

  def test_an_object_outgrows_its_slot
    same_as_interpreter(<<~'RUBY').counted(:ivar_add, :ivar_read)
      class Wide
        class_eval "def fill(n) = (#{(1..100).map { |i| "@v#{i} = n + #{i}" }.join("; ")}; [@v1, @v4, @v50, @v100])"
      end
      3.times { |n| show { Wide.new.fill(n) } }
    RUBY
  end

  def test_too_complex_shapes
    same_as_interpreter(<<~'RUBY').counted(:ivar_add, ruby_call: (2..))
      class Loose
        attr_accessor :value
        def initialize = @value = @other = nil
        def update(n) = (@value = n; @other = @value + 1; [@value, @other, @unset])
      end
      objects = Array.new(20) { |n| Loose.new.tap { |object| object.instance_variable_set(:"@own#{n}", n) } }
      2.times { |n| show { objects.map { |object| [object.update(n), object.value += 1] } } }
    RUBY
  end

  def test_frozen_objects
    same_as_interpreter(<<~RUBY).counted(:ivar_write)
      class Cell
        attr_writer :value
        def initialize = @value = 0
        def inspect = "cell"
        def set(value) = @value = value
        def set_around = (@value = 1; yield self; @value = 2)
      end
      [Cell.new, Cell.new.freeze].each { |cell| show { cell.set(1) }; show { cell.value = 2 } }
      %i[itself freeze].each { |step| show { Cell.new.set_around { |cell| cell.send(step); nil } } }
    RUBY
  end

  def test_a_call_changes_the_shape
    same_as_interpreter(<<~RUBY).counted(ivar_read: (2..))
      class Pair
        def initialize = (@first = 1; @second = 2)
        def around(drop) = [@second, (remove_instance_variable(:@first) if drop), @first, @second]
      end
      [false, true, false].each { |drop| show { Pair.new.around(drop) } }
    RUBY
  end

  def test_holders_that_are_not_plain_objects
    same_as_interpreter(<<~RUBY).counted(:ivar_read)
      module Marked
        def mark = @mark = (@mark || 0) + 1
      end
      holders = [Object.new, Class.new, Module.new, [], +"text", Struct.new(:a).new, Object.new.tap(&:object_id)]
      holders.each { |holder| holder.extend(Marked); show { [holder.mark, holder.mark] } }
    RUBY
  end

  def test_struct_members
    same_as_interpreter(<<~RUBY).counted(struct_member: (2..))
      Small = Struct.new(:a, :z)
      Large = Struct.new(*:a..:z, *:aa..:dz)
      def swap(record) = (record.a, record.z = record.z, record.a; [record.a, record.z])
      [Small.new(1, 2), Large.new(*1..130), Small.new(1, 2).freeze].each { |record| show { swap(record) } }
    RUBY
  end
end
