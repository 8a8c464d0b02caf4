# frozen_string_literal: true

require "test_helper"

# `&:name`, where Ruby code passes it on or calls it.
class SymbolCallTest < RutileTest
  ITEM = <<~RUBY
    class Item
      attr_reader :n
      def initialize(n) = @n = n
      def value = @n == 99 ? (p caller(0, 4); 0.5) : @n + 1
      def join(other) = Item.new(value + other.value)
      def inspect = "item \#{@n}"
    end
    def items = [Item.new(1), Item.new(2)]
  RUBY

  def test_refinements_are_those_of_the_code_that_is_inlined
    optimized(ITEM + <<~RUBY).counted(:inlined_frame, :template)
      module Loud; refine(Item) { def value = 100 }; end
      module Shared; def total(list) = list.sum(&:value); end
      class Plain; include Shared; def twice(list) = [1].map { list.sum(&:value) }; end
      class Fancy; using Loud; def twice(list) = [1].map { list.sum(&:value) }; define_method(:made) { it.sum(&:value) }; end
      module Imports; refine(Item) { def value = 7 }; refine(String) { import_methods Shared }; end
      using Imports
      def run(list) = [Plain.new.total(list), "".total(list), Plain.new.twice(list), Fancy.new.twice(list), Fancy.new.made(list)]
      show { Array.new(80) { run(items) }.uniq }
    RUBY
  end

  def test_a_symbol_is_yielded_to_or_called_as_a_proc
    taken_in_both_tiers(ITEM + <<~RUBY, :symbol_call)
      class Item; private def hidden = 1; protected def guarded = 2; def ask(other) = yield(other); end
      WAYS = ["yield(*list)", "yield(list[0])", "yield(list[0], list[1])", "yield", "yield(list[0], a: 1)", "block.call(list[0])",
              "block.itself.call(list[0])", "block.itself.(list[0], list[1])", "block.itself.call(list[0]) { 1 }"]
      WAYS.each_with_index do |way, n|
        eval "def way\#{n}(list, &block) = \#{way}; def usual\#{n}(list) = way\#{n}(list, &:value)"
        show { Array.new(40) { send(:"usual\#{n}", [Item.new(1)]) rescue $!.message }.uniq }
        %i[value n join hidden guarded absent itself instance_of?].product([items, [Item.new(99)], [1, Integer], []]) do |name, list|
          show { Array.new(3) { send(:"way\#{n}", list, &name) }.uniq(&:inspect) }
        end
        show { send(:"way\#{n}", items) { |*all| all.size } }
      end
      show { Array.new(40) { Item.new(1).ask(Item.new(2), &:guarded) rescue $!.message }.uniq }
    RUBY
  end
end
