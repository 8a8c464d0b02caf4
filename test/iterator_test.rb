# frozen_string_literal: true

require "test_helper"

class IteratorTest < RutileTest
  ARRAY_METHODS = %w[each each_index map collect select filter reject find detect any? all?].freeze
  # Each call, what `items` holds for it, and what its block returns for the iteration to go on.
  CALLS = {
    **ARRAY_METHODS.to_h { |name| ["array_#{name}", ["items.#{name}", "[1, 2, 3]", name !~ /find|detect|any/]] },
    "hash_each" => ["items.each", "{ a: 1, b: 2, c: 3 }", true],
    "hash_each_pair" => ["items.each_pair", "{ a: 1, b: 2, c: 3 }", true],
    "range_each" => ["items.each", "(1..3)", true],
    "integer_upto" => ["items.upto(3)", "1", true],
    "integer_downto" => ["items.downto(1)", "3", true]
  }.freeze
  PARAMETERS = ["", "a", "a,", "a, b", "a, b, c, d", "a, b, c, d, e", "*a", "a, *b", "a, b = 5", "(a, b), c", "a, k: 1",
                "a, &b", "a; b"].freeze

  def self.test_each_call(topic, &test)
    CALLS.each { |name, row| define_method(:"test_#{name}_#{topic}") { instance_exec(*row, &test) } }
  end

  test_each_call "and_the_ways_out_of_its_block" do |call, items, onward|
    same_as_interpreter(<<~RUBY).counted(iterator: 7.., side_exit_count: 0)
      def items = #{items}
      def returning = (#{call} { |a, b| return [a, b] }; :never)
      [true, false, nil, 0].each { |answer| show { #{call} { |a, b| p [a, b]; answer } } }
      show { #{call} { |a, b| next #{onward} if p(a); raise } }
      show { #{call} { |a, b| break [a, b] } }
      show { returning }
      show { catch(:out) { #{call} { |a, b| throw :out, caller(0) } } }
      show { #{call} { |a, b| raise "inside" } }
      show { #{call} { |a, b| begin; raise "rescued"; rescue; p a; ensure; p b; end; #{onward} } }
    RUBY
  end

  test_each_call "with_bindings_and_continuations" do |call, items, onward|
    # Enumerable's methods are left to the VM once there are continuations.
    least = call.match?(/find|detect/) && !Array.method_defined?(:find, false) ? 1 : 2
    same_as_interpreter(<<~RUBY).counted(iterator: least.., side_exit_count: 0)
      $VERBOSE = nil
      require "continuation"
      def items = #{items}
      def scopes(kept = [], outer = 0)
        #{call} { |a, b| kept << binding; binding.local_variable_set(:outer, outer + 0.5); #{onward} }
        [outer, kept.map { it.eval("[a, b]") }]
      end
      def replay(seen = [], marks = [], rounds = [])
        rounds << #{call} { |a, b| callcc { marks << it }; seen << a; #{onward} }.inspect
        marks[rounds.size - 1].call if rounds.size < 3
        [seen, rounds]
      end
      Prelude.recount
      show { scopes }
      show { replay }
    RUBY
  end

  test_each_call "in_deep_recursion" do |call, items|
    same_as_interpreter(<<~RUBY).counted(iterator: 2..)
      def items = #{items}
      def down(n) = n.zero? ? 0 : #{call} { |a, b| break down(n - 1) + 1 }
      def dive = #{call} { |a, b| dive }
      def both = [down(100), begin; dive; rescue SystemStackError => e; e.message; end, down(100)]
      show { [down(1000), both, Thread.new { both }.value, Fiber.new { both }.resume] }
    RUBY
  end

  test_each_call "when_tracing_starts_in_its_block" do |call, items, onward|
    same_as_interpreter(<<~RUBY).counted(:iterator)
      def items = #{items}
      def work(trace) = #{call} { |a, b| trace&.enable; a.to_s; #{onward} }
      events = []
      trace = TracePoint.new(:c_call, :c_return, :b_call, :b_return) { events << [it.event, it.method_id, it.lineno] }
      2.times { show { work(nil); work(trace); trace.disable; events.slice!(0..) } }
    RUBY
  end

  def test_blocks_of_each_arity
    calls = PARAMETERS.product(%w[list.each list.map table.each (1..2).each 1.upto(2)]).map do |parameters, call|
      "show { #{call} { |#{parameters}| p [#{parameters.scan(/\w\b(?<!\d)/).join(", ")}] }; nil }"
    end
    same_as_interpreter(<<~RUBY).counted(iterator: calls.size.., side_exit_count: 0)
      class Pair; def to_ary = [8, 9]; def inspect = "pair"; end
      class Wrong; def to_ary = 1; def inspect = "wrong"; end
      def list = [1, nil, [], [1], [1, 2], [[1, 2], 3], [*1..9], Class.new(Array)[4, 5], { k: 2 }, Pair.new, Wrong.new]
      def table = { a: 1, [1, 2] => [3, 4] }
      #{calls.join("\n")}
      show { list.map { it } }
      show { list.map { _1 } }
      show { list.map { [_1, _2] } }
    RUBY
  end

  def test_counting_at_the_limits
    same_as_interpreter(<<~RUBY).counted(iterator: 4.., side_exit_count: 0)
      def up(a, b, seen = []) = [a.upto(b) { seen << it }, seen]
      def down(a, b, seen = []) = [b.downto(a) { seen << it }, seen]
      def over(range, seen = []) = [range.each { seen << it; break if seen.size > 4 }, seen]
      [[1, 3], [1, 1], [3, 1], [FIXNUM_MAX - 1, FIXNUM_MAX], [FIXNUM_MIN, FIXNUM_MIN + 1], [FIXNUM_MAX, FIXNUM_MAX + 1],
       [FIXNUM_MIN - 1, FIXNUM_MIN], [1, 2.5], [1, nil], [nil, 1], %w[a c]].each do |a, b|
        show { up(a, b) }
        show { down(a, b) }
        show { [over(a..b), over(a...b)] }
      end
    RUBY
  end
end
