# frozen_string_literal: true

require "test_helper"

# Comparisons that choose among numbers, or place a character.
class OrderingTest < RutileTest
  def test_the_least_and_the_greatest_of_a_literal
    program = <<~'RUBY'
      NUMBERS = [0, 0.0, -0.0, 2, 2.0, -1.5, 2**53 + 1, 2.0**53, 1e300, 0.0 / 0, 2**70, nil]
      def check(*numbers)
        list = %w[a b c d].first(numbers.size).join(", ")
        run = eval("->(#{list}) { [[#{list}].min, [#{list}].max, [#{list}, 1].max].map { |x| [x, [#{list}].index { x.equal?(it) }] } }")
        show { Array.new(14) { run.(*numbers) rescue $!.message }.uniq(&:inspect) }
      end
      NUMBERS.repeated_permutation(2) { check(*it) }
      [1, 2.5, 3, 3.0].repeated_permutation(3) { check(*it) }
      def pick(a, b) = [a, b].max
      40.times { pick(1.5, 2) }
      Float.prepend(Module.new { def <=>(_) = 1 })
      show { [pick(1.5, 2), pick(2, 1.5), pick(2.5, 1.5)] }
    RUBY
    same_as_interpreter(program).counted(:compiled_block_count)
    optimized(program)
  end

  def test_a_character_between_two_others
    program = <<~'RUBY'
      class Text < String; def <=>(_) = 0; end
      LETTERS = "a".freeze.."z".freeze
      DIGITS = "0".freeze..."9".freeze
      def run(x) = [(x.between?("a".freeze, "z".freeze) rescue $!.message), LETTERS.cover?(x), DIGITS === x]
      ALL = ["", "a", "z", "za", "`", "{", "m\xff", "\u00e9", "0", "8x", "9", "a".b, "a".encode("UTF-16LE"), Text.new("~"), :a, 1, nil, "b".."c"]
      60.times { run("m") }
      3.times { ALL.each { |x| show { run(x) } } }
      String.prepend(Module.new { def <=>(_) = 0 })
      ALL.each { |x| show { run(x) } }
    RUBY
    ["Comparable#between?", "Range#cover?", "Range#==="].each { taken_in_both_tiers(program, it) }
  end
end
