# frozen_string_literal: true

require "test_helper"

class VersionsTest < RutileTest
  # Every combination of the four locals' types reaches the last line.
  JOINS = <<~RUBY
    def join(bits)
      a = bits[0] == 0 ? 1 : :a
      b = bits[1] == 0 ? 2 : nil
      c = bits[2] == 0 ? 3 : 0.5
      d = bits[3] == 0 ? 4 : true
      [a, b, c, d, bits ^ 1]
    end
    16.times { |bits| show { join(bits) } }
  RUBY

  def test_a_guard_chain_has_a_link_for_each_class
    same_as_interpreter(<<~RUBY).counted("Integer#+": 1, "Float#+": 1, side_exit_count: 0..1)
      def double(x) = x + x
      def all = [double(1), double(1.5), double("s"), double([1])]
      all
      show { all }
    RUBY
  end

  def test_a_megamorphic_site_stays_native
    same_as_interpreter(<<~RUBY).counted(:dynamic_call, ruby_call: 2..39, side_exit_count: 0..10)
      def area(shape) = shape.area
      module Area; def area = side * 2; end
      shapes = Array.new(40) { |n| Struct.new(:side).include(Area).new(n) }
      5.times { p shapes.map { |shape| area(shape) } }
    RUBY
  end

  def test_max_versions_caps_the_copies_of_a_block
    copies = [1, 4, 16].map do |limit|
      same_as_interpreter(JOINS, "--max-versions=#{limit}").counted("Integer#^": 1..limit)["Integer#^"]
    end
    assert_operator copies.first, :<, copies.last
  end

  def test_a_method_waits_for_the_call_threshold
    program = ->(calls) { "def flip(n) = n ^ 1; p [#{Array.new(calls, "flip(1)").join(", ")}]" }
    same_as_interpreter(program[9], "--call-threshold=10").counted("Integer#^": 0)
    same_as_interpreter(program[10], "--call-threshold=10").counted("Integer#^": 1)
  end

  def test_a_method_with_a_loop_does_not_wait
    same_as_interpreter(<<~RUBY, "--call-threshold=30").counted("Integer#^")
      def scramble(n, i = 0) = (n ^= (i += 1) while i < 1000; n)
      p scramble(1)
    RUBY
  end
end
