# frozen_string_literal: true

require "test_helper"

class Tier2SymbolBlockTest < RutileTest
  ITEM = <<~RUBY
    class Item
      attr_reader :n
      def initialize(n) = @n = n
      def value = @n == 99 ? (p caller(0, 4); $list&.pop; 0.5) : @n + 1
      def join(other) = Item.new(value + other.value)
      def inspect = "item \#{@n}"
    end
    def items(last = Item.new(3)) = [Item.new(1), Item.new(2), last, Item.new(4)]
  RUBY

  def test_each_iterator_meets_an_unexpected_item
    calls = %w[each map select reject find count sum all? none? filter_map flat_map group_by min_by max_by sum(0.5)
               partition]
    optimized(ITEM + <<~RUBY).counted(template: calls.size.., deopt_count: 1..)
      class Hidden; private def value = 1; def inspect = "hidden"; end
      class Ghost; def method_missing(name) = name == :value ? 7 : super; def inspect = "ghost"; end
      #{calls}.each_with_index do |call, n|
        eval "def run\#{n}(list) = list.\#{call.sub(/\\((.*)\\)|$/) { "(\#{"\#$1, " if $1}&:value)" }}"
        40.times { send(:"run\#{n}", items) }
        [Item.new(99), Item.new(FIXNUM_MAX), Hidden.new, Ghost.new, nil].each do |last|
          show { send(:"run\#{n}", $list = items(last)) }
        end
      end
    RUBY
  end

  def test_a_second_value_becomes_an_argument
    optimized(ITEM + <<~RUBY).counted(:template)
      def run(numbers, list) = [numbers.each_with_index(&:/), list.inject(&:join)]
      def safe(numbers) = [numbers.inject(&:+), numbers.inject(2, &:*), numbers.each_with_object(2, &:/)]
      40.times { safe([1, 2, 3]); run([1.0], items) }
      [[], [FIXNUM_MAX, 1], [1, 0.5], [1, nil], ["a", "b"]].each { |list| show { safe(list) }; show { run(list, items) } }
      show { run([1.0], items(Item.new(99))) }
    RUBY
  end

  def test_the_method_changes
    ["class Item; def value = 0; end", "Item.send(:private, :value)", "Item.send(:protected, :value)",
     "Item.undef_method(:value)", "class Item; def value(needed) = 0; end",
     "class Symbol; alias old to_proc; def to_proc = self == :value ? proc { 0 } : old; end"].each do |change|
      optimized(ITEM + <<~RUBY).counted(:template)
        def run(list) = list.filter_map(&:value)
        40.times { run(items) }
        #{change}
        show { Array.new(60) { run(items) rescue [$!.message, $!.backtrace.first(3)] }.uniq }
      RUBY
    end
  end

  def test_a_protected_method_that_the_array_has_too
    optimized(<<~RUBY)
      class Object; protected def guarded = 1; end
      def run(list) = [(list.map(&:guarded) rescue $!.message), (list.filter_map(&:guarded) rescue $!.message)]
      def sum(list) = list.sum(&:guarded)
      show { Array.new(80) { [run([1, 2]), sum([]), (sum([1, 2]) rescue $!.message)] }.uniq }
    RUBY
  end

  def test_refinements
    optimized(ITEM + <<~RUBY)
      def plain(list) = list.sum(&:value)
      40.times { plain(items) }
      using(Module.new { refine(Item) { def value = 100 } })
      def refined(list) = list.sum(&:value)
      show { Array.new(60) { [plain(items), refined(items)] }.uniq }
    RUBY
  end

  def test_a_match_reaches_the_caller
    optimized(<<~'RUBY').counted(:template)
      def run(pair) = [pair.inject(&:=~), $~, $1]
      show { Array.new(80) { run([/(\d)/, it % 7 == 0 ? "none" : "a#{it % 3}"]) }.tally }
    RUBY
  end

  def test_a_symbol_given_to_an_inlined_method
    optimized(ITEM + <<~RUBY).counted(:inlined_frame)
      def relay(list, &block) = [block_given?, yield(list[2]), list.sum(&block), (block.inspect[/&.*/] if $look)]
      def run(list) = relay(list, &:value)
      60.times { run(items) }
      show { run(items(Item.new(99))) }
      show { $look = true; run(items) }
    RUBY
  end

  def test_any_kind_of_method
    optimized(ITEM + <<~'RUBY').counted(:template)
      Cell = Struct.new(:a) { define_method(:made) { caller(0, 3) }; def take(*a, **k) = [a, k] }
      { "filter_map(&:call)" => [-> { caller(0, 3) }], "flat_map(&:new)" => [Array], "map(&:a)" => [Cell.new(1)],
        "map(&:made)" => [Cell.new], "inject(&:a=)" => [Cell.new, 1], "inject(&:send)" => [1, :local_variables],
        "inject(&:__send__)" => [1, :block_given?], "inject(&:instance_eval)" => [1, "list.size"], "map(&:-@)" => [0.0],
        "inject(&:take)" => [Cell.new, Hash.ruby2_keywords_hash({ a: 1 })], "map(&:first)" => [[1, 2]],
        "map(&:times)" => [1], "map(&:abs)" => [FIXNUM_MIN], "inject(&:%)" => [1, 0], "map(&:zero?)" => [0.0 / 0],
        "map(&:binding)" => [1], "inject(&:[])" => [{ a: 1 }, :a] }.each do |call, items|
        eval "def run(list) = list.#{call}"
        show { Array.new(40) { run(items) rescue [$!.message, $!.backtrace.first(4)] }.uniq(&:inspect) }
      end
    RUBY
  end

  def test_a_c_method_that_asks_for_the_name_of_its_caller
    optimized(<<~RUBY).counted(template: 0)
      def run(list) = list.inject(&:send)
      show { Array.new(40) { run([1, :__method__]) }.uniq }
    RUBY
  end
end
