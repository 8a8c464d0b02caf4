# frozen_string_literal: true

require "test_helper"

class Tier2FreezeTest < RutileTest
  BOX = <<~RUBY
    class Box
      attr_accessor :x
      def initialize(x) = @x = x
      def inspect = "box"
    end
    def state(box) = [box.frozen?, box.singleton_class.frozen?, (box.instance_variable_set(:@y, 1) rescue $!.class)]
  RUBY

  def test_any_kind_of_object
    optimized(BOX + <<~'RUBY').counted("Kernel#freeze")
      wide = -> { Box.new(1).tap { |box| 20.times { box.instance_variable_set(:"@v#{it}", it) } } }
      [-> { Box.new(1) }, -> { Box.new(1).freeze }, -> { Box.new(1).tap(&:object_id) }, wide, -> { Object.new },
       -> { Box.new(1).tap(&:singleton_class) }, -> { Struct.new(:a).new }, -> { proc {} }, -> { 2**70 }].each do |make|
        seal = eval("->(object) { object.freeze }")
        show { Array.new(30) { state(seal.(make.())) rescue $!.class }.uniq }
      end
    RUBY
  end

  def test_a_write_through_another_name_raises
    optimized(BOX + <<~RUBY).counted("Kernel#freeze")
      def run(a, b) = (b.x = 1; was = b.frozen?; a.freeze; $seen = [was, b.frozen?]; b.x = 2)
      60.times { run(Box.new(0), Box.new(0)) }
      box = Box.new(0)
      show { run(box, box) }
      show { [box.x, $seen] }
    RUBY
  end

  def test_a_loop_sees_its_object_freeze
    optimized(BOX + <<~RUBY).counted("Kernel#freeze")
      def run(box, others) = others.each { |other| box.x += 1; other.freeze }
      40.times { run(Box.new(0), Array.new(5) { Box.new(0) }) }
      box = Box.new(0)
      show { run(box, [Box.new(0), box, Box.new(0)]) }
      show { box.x }
    RUBY
  end

  def test_a_removed_object_is_rebuilt_as_it_was
    optimized(BOX + <<~RUBY).counted(:removed_allocation, :rebuilt_object)
      def after(n) = (box = Box.new(n).freeze; n + 1 > 1000 ? box : box.x)
      def before(n) = (box = Box.new(n); return box if n + 1 > 1000; box.freeze.x)
      show { Array.new(60) { [after(it), before(it)] }.uniq }
      show { [state(after(FIXNUM_MAX)), state(before(FIXNUM_MAX))] }
    RUBY
  end

  def test_a_singleton_class_made_just_before
    optimized(BOX + <<~RUBY)
      def run(box, touch) = (box.x; box.send(touch); box.freeze)
      show { Array.new(80) { state(run(Box.new(0), it < 60 ? :hash : :singleton_class)) }.uniq }
    RUBY
  end
end
