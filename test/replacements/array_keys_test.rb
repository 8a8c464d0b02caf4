# frozen_string_literal: true

require "test_helper"

class ArrayKeysTest < RutileTest
  KEYS = <<~RUBY
    Loud = Class.new { def hash = (print("asked "); 1) }
    circular = [1].tap { it << it }
    KEYS = [[], [1, :a, "b", nil, 1.5], [String, Object.new], [[1, [2]], [[[[3]]]]], [*1..40], [[1e300, 2**70]], circular,
            [1, [Loud.new]], Class.new(Array)[1], [{ a: 1 }]]
    def check = p(KEYS.map { |key| [[key].hash == [key.dup].hash, TABLE[key], TABLE[key.dup]] })
    TABLE = KEYS.each_with_index.to_h
  RUBY

  def test_codes_are_those_of_the_method
    same_as_interpreter(KEYS + <<~RUBY).counted(:obj_any_hash)
      check
      p KEYS.first(6).map { |key| { key => 1 }[Struct.new(:hash) { def eql?(_) = true }.new(key.hash)] }
    RUBY
  end

  def test_records_are_keys_too
    same_as_interpreter(<<~RUBY).counted(:obj_any_hash, :rb_struct_eql, :rb_struct_equal)
      Pair, Point = Struct.new(:a, :b), Data.define(:a, :b)
      # A small table compares keys whose codes share a byte, which is a matter of chance.
      loud = Class.new { def hash = (print "hash "; 1); def eql?(other) = other.is_a?(self.class) && (print "eql? "; true) }
      cyclic = Pair.new(1).tap { it.b = it }
      make = -> { [Pair, Point].product([[1, 2], [1, 2.0], ["a", :b], [[1, [2]], nil], [1, loud.new], [0, cyclic]]).map { _1.new(*_2) } }
      table = make.call.each_with_index.to_h
      check = -> { p make.call.map { [table[it], table.keys.index(it), { it => 1 }[Struct.new(:hash) { def eql?(_) = true }.new(it.hash)]] } }
      2.times { check.call }
      def Pair.hash = (print "class "; 3)
      check.call
    RUBY
  end

  def test_hooks_and_redefinitions_see_each_call
    same_as_interpreter(KEYS + <<~RUBY).counted(:obj_any_hash)
      check
      TracePoint.new(:c_call) { print it.method_id, " " }.enable { TABLE[KEYS[3]] }
      def String.hash = (print("own "); 2)
      p [KEYS[2]].hash.class
      Array.prepend(Module.new { def hash = (print("array "); super) })
      p TABLE[KEYS[1]]
    RUBY
  end
end
