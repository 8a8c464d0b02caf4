# frozen_string_literal: true

require "test_helper"

class CaseTest < RutileTest
  def test_integers
    same_as_interpreter(<<~RUBY).counted(:switch)
      def name(n) = case n when 0 then :zero when 1, 2 then :few when -5 then :minus when 2**40 then :far else :other end
      def dense(n) = case n when 0 then :a when 1 then :b when 2 then :c when 4, 0 then :d when 0x3fff_ffff_ffff then :e end
      [*-6..5, 2**40, 0x3fff_ffff_ffff, 1.0, 1.5, 1r, 2**70, nil].each { |n| show { [name(n), dense(n)] } }
    RUBY
  end

  def test_symbols
    same_as_interpreter(<<~'RUBY').counted(:switch)
      def run(op) = case op when :push then 1 when :pop, :drop then 2 when :halt then 3 else 4 end
      [:pop, :push, :drop, :halt, :other, "made#{1}".to_sym, "pop", nil].each { |op| show { run(op) } }
    RUBY
  end

  def test_mixed_literals
    same_as_interpreter(<<~RUBY).counted(:switch)
      def kind(x) = case x when 1 then :one when "1" then :text when 2.0 then :two when nil then :nil when true then :yes end
      [1, "1", 2, 2.0, 1.0, nil, true, false, Float::NAN].each { |x| show { kind(x) } }
    RUBY
  end

  def test_classes_ranges_and_splats
    same_as_interpreter(<<~RUBY).counted("Module#===")
      def kind(x) = case x when String then :text when 1..5 then :small when *[:a, :b] then :listed when Numeric then :n end
      ["s", 3, :b, 9, 2.5, nil].each { |x| show { kind(x) } }
    RUBY
  end

  def test_case_equality_is_redefined
    same_as_interpreter(<<~RUBY).counted(:switch, :invalidation_count)
      def name(n) = case n when 1 then :one when 2 then :two end
      show { name(2) }
      class Integer; def ===(_) = true; end
      show { name(2) }
    RUBY
  end

  def test_patterns
    same_as_interpreter(<<~RUBY).counted("Array#length", "Integer#>")
      def match(value)
        case value
        in [Integer => a, *rest] if a > 0 then [a, rest]
        in { name: String => name } then name
        in nil | 0 then :empty
        end
      end
      [[1, 2], { name: "n" }, nil, [-1], { name: 1 }].each { |value| show { match(value) } }
    RUBY
  end

  def test_floats_and_bignums_are_looked_up_in_the_table
    same_as_interpreter(<<~RUBY).counted(:switch)
      class Float; def to_str = raise("asked for a String"); end
      def pick(key) = (case key when "a" then :text when 2 then :two when 2.5 then :half when 0x400000000000000000 then :big end)
      [1.5, 2.0, 2.5, 2**70, 2.0**70, 2**71, Float::NAN, Float::INFINITY].each { |key| show { pick(key) } }
    RUBY
  end

  def test_a_copy_of_a_core_class_has_its_layout_but_is_not_its_kind
    same_as_interpreter(<<~RUBY).counted("Module#===")
      def kind(value) = (case value when Array then :array when String then :string when Hash then :hash end)
      classes = [Array, String, Hash]
      (classes + classes.map(&:dup) + classes.map { Class.new(_1) }).each { |maker| show { kind(maker.new) } }
    RUBY
  end
end
