# frozen_string_literal: true

require "test_helper"

class Tier2InvalidationTest < RutileTest
  CHANGES = {
    a_method_is_redefined: "Base.define_method(:rate) { 0.5 }",
    a_method_is_overridden: "Item.define_method(:rate) { 7 }",
    a_method_is_removed: "Base.remove_method(:rate)",
    a_method_becomes_private: "Base.send(:private, :rate)",
    a_module_is_prepended: "Base.prepend(Module.new { def rate = super * 10 })",
    the_receiver_gets_a_singleton: "item.define_singleton_method(:rate) { 9 }",
    a_constant_is_replaced: "Object.const_set(:RATE, 2.5)",
    a_constant_is_shadowed: "Base.const_set(:RATE, 5)",
    an_integer_operator_is_redefined: "Integer.define_method(:*) { |_| 1 }",
    a_float_operator_is_redefined: "Float.define_method(:-) { |_| 1.0 }",
    an_array_method_is_redefined: "Array.define_method(:[]) { |_| 4 }",
    a_math_function_is_redefined: "Math.define_singleton_method(:sqrt) { |_| 0.25 }",
    initialize_is_redefined: "Item.define_method(:initialize) { |n| @n = -n }",
    new_is_redefined: "Item.define_singleton_method(:new) { |n| super(n + 100) }",
    the_running_iterator_is_redefined: "Integer.define_method(:upto) { |_| :replaced }",
    a_ractor_starts: "Ractor.new { 1 }.value"
  }.freeze

  CHANGES.each do |name, change|
    # The call to `change` is hot, so the change arrives while optimized frames wait for it to return.
    define_method(:"test_#{name}_under_a_running_loop") do
      optimized(<<~RUBY).counted(:inlined_frame)
        $VERBOSE = nil
        RATE = 2
        class Base; def rate = RATE; end
        class Item < Base; attr_reader :n; def initialize(n) = @n = n; end
        def change(item) = Hash.new { |_, i| (#{change}) if i == 70; 0 }
        def step(item, change, i)
          pair = [item.rate, i * 0.5]
          change[i] + pair[0] * item.rate + (pair[1] - Math.sqrt(i)) + Item.new(i).n
        end
        def run(item, change, seen = []) = [1.upto(99) { |i| seen << step(item, change, i) }, seen.drop(67)]
        item = Item.new(0)
        show { run(item, change(item)) }
        show { run(item, Hash.new(0)) }
      RUBY
    end
  end

  def test_an_inlined_method_replaces_itself
    optimized(<<~RUBY).counted(:inlined_frame)
      $VERBOSE = nil
      def step(i) = (eval("def step(i) = -i; GC.start", TOPLEVEL_BINDING) if i == 70; i * 0.5)
      show { Array.new(73) { step(it) }.last(4) }
    RUBY
  end

  def test_a_region_is_invalidated_in_suspended_fibers_and_threads
    optimized(<<~RUBY).counted(:deopt_invalidated)
      $VERBOSE = nil
      def rate = 1
      def run(x = 0.5) = (90.times { |i| x += rate; yield i; x += rate }; x)
      fibers = Array.new(3) { Fiber.new { run { Fiber.yield } } }
      fibers.each_with_index { |fiber, n| (60 + n).times { fiber.resume } }
      ready, go = Queue.new, Queue.new
      70.times { go << 1 }
      thread = Thread.new { run { ready << 1; go.pop } }
      71.times { ready.pop }
      def rate = 1000
      GC.start
      go.close
      p thread.value, fibers.map { |fiber| last = fiber.resume while fiber.alive?; last }
    RUBY
  end

  def test_a_continuation_returns_to_invalidated_code
    optimized(<<~RUBY)
      $VERBOSE = nil
      require "continuation"
      def rate = 1
      def run(marks, x = 0.5) = (70.times { |i| callcc { marks[i] = it }; x += rate }; x)
      marks, seen = [], []
      seen << run(marks)
      def rate = 1000
      GC.start
      marks[60].call if seen.size < 3
      p seen
    RUBY
  end

  def test_line_tracing_starts_in_an_inlined_method
    optimized(<<~RUBY).counted(:inlined_frame)
      def inner(i, trace)
        trace.enable(target: method(:inner)) if i == 70
        i * 0.5
      end
      def run(trace, total = 0) = (73.times { total += inner(it, trace) }; total)
      show { run(TracePoint.new(:call, :line, :return) { p [it.event, it.lineno, it.binding.local_variable_get(:i)] }) }
    RUBY
  end

  def test_endless_redefinition_does_not_recompile_for_ever
    optimized(<<~RUBY).counted(optimized_region_count: ...40)
      $VERBOSE = nil
      def run(i = 0, total = 0) = ((total += RATE; i += 1) while i < 60; total)
      show { (1..300).sum { Object.const_set(:RATE, it); run } }
    RUBY
  end
end
