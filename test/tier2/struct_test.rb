# frozen_string_literal: true

require "test_helper"

class Tier2StructTest < RutileTest
  def test_every_size_has_room_for_variables
    optimized(<<~'RUBY').counted(:inline_allocation)
      (1..14).each do |size|
        Object.const_set(:"S#{size}", Struct.new(*(1..size).map { :"m#{it}" }))
        eval "def make#{size}(x) = S#{size}.new(#{(["x"] * size).join(", ")})"
        made = Array.new(60) { |i| send(:"make#{size}", "v#{i}").tap { it.instance_variable_set(:@a, [i]) if i % 20 == 19 } }
        GC.start
        show { made.map { [it.to_a, it.instance_variable_get(:@a), it.dup == it] }.last(2) }
      end
    RUBY
  end

  def test_keywords_and_other_numbers_of_arguments
    optimized(<<~RUBY).counted(:struct_keywords)
      Pair = Struct.new(:a, :b)
      One = Struct.new(:a)
      Named = Struct.new(:a, keyword_init: true)
      Plain = Struct.new(:a, keyword_init: false)
      class Heir < Named; end
      lists = ["", "x", "x, x", "x, x, x", "a: x", "b: x, a: 0.5", "b: x", "x, a: x", "{ a: x }", "*[flagged]", "**flagged"]
      %w[Pair One Named Plain Heir].product(lists) do |name, list|
        make = eval("->(x, flagged) { \#{name}.new(\#{list}) }")
        show { Array.new(25) { make.(1, Hash.ruby2_keywords_hash({ a: 2 })) rescue $!.message }.uniq }
      end
    RUBY
  end

  def test_a_subclass_with_its_own_initialize
    optimized(<<~RUBY).counted(:inline_allocation)
      class Pair < Struct.new(:a, :b)
        def initialize(a, b) = (@before = to_a; freeze if a == :frozen; super; @after = a)
      end
      def make(a) = Pair.new(a, 0.5).then { [it, it.instance_variables, it.instance_variable_get(:@before)] }
      show { Array.new(80) { make(1) }.uniq }
      show { make(:frozen) }
    RUBY
  end

  def test_a_removed_struct_is_rebuilt
    optimized(<<~RUBY).counted(:removed_allocation, :rebuilt_object)
      Pair = Struct.new(:a, :b)
      def run(x, n) = (pair = Pair.new(x, 0.5); pair.b += 1; n + 1 > 1000 ? pair : pair.a)
      60.times { run(it, 1) }
      show { run("x", FIXNUM_MAX).then { it.instance_variable_set(:@a, 1); GC.start; [it, it.frozen?, it.instance_variables] } }
    RUBY
  end

  def test_initialize_again_and_redefined
    optimized(<<~RUBY).counted(:inline_allocation)
      Pair = Struct.new(:a, :b) { def reset(x) = initialize(x, x) }
      def run(pair) = [pair.reset([1]), pair, Pair.new(1, 2)]
      60.times { run(Pair.new) }
      show { run(Pair.new.freeze) }
      class Struct; def initialize(*) = nil; end
      show { run(Pair.new) }
    RUBY
  end
end
