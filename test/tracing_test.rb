# frozen_string_literal: true

require "test_helper"

class TracingTest < RutileTest
  def test_tracing_starts_inside_hot_code
    same_as_interpreter(<<~RUBY).counted(:invalidation_count)
      EVENTS = []
      TRACE = TracePoint.new(:line, :call, :return, :b_call, :b_return) { |point| EVENTS << [point.event, point.lineno] }
      def leaf(n) = n + 1
      def work(trace)
        TRACE.enable if trace
        [1].each { |n| leaf(n) }
        leaf(2)
      end
      show { work(false); work(false); work(true); TRACE.disable; EVENTS }
    RUBY
  end

  def test_tracing_one_method
    same_as_interpreter(<<~RUBY).counted(:invalidation_count)
      def leaf = 1
      def work = leaf + leaf
      show { work }
      show { events = []; TracePoint.new(:call) { events << it.method_id }.enable(target: method(:leaf)) { work }; events }
    RUBY
  end

  def test_tracing_c_calls_on_and_off
    same_as_interpreter(<<~RUBY).counted(:exit_tracing, "Integer#^")
      def work(n) = [n.abs, n.to_s, [n].size, n + 1, Object.new.nil?]
      def afterwards(n) = n ^ 1
      events = []
      trace = TracePoint.new(:c_call, :c_return) { |point| events << [point.event, point.method_id] }
      3.times { show { work(1); trace.enable; work(2); trace.disable; work(3); events.slice!(0..) } }
      show { afterwards(1) }
    RUBY
  end

  def test_operators_are_plain_calls_once_c_calls_have_been_traced
    same_as_interpreter(<<~RUBY).counted(:invalidation_count)
      def store(list) = list[0] = 1
      def divide(a, b) = a / b
      def both = (show { store([].freeze) }; show { divide(1, 0) }; show { [store([]), divide(4, 2)] })
      both
      TracePoint.new(:c_call) {}.enable {}
      2.times { both }
    RUBY
  end

  def test_the_return_of_enable_with_an_interrupt_pending
    same_as_interpreter(<<~RUBY).counted(:ruby_call)
      FINALIZER = proc {}
      def litter = 20.times { ObjectSpace.define_finalizer(Object.new, FINALIZER) }
      def start(trace) = (GC.stress = true; "a" * 2; trace.enable; GC.stress = false)
      seen = []
      trace = TracePoint.new(:return) { seen << it.method_id }
      litter
      start(trace)
      trace.disable
      p seen
    RUBY
  end

  def test_a_loop_in_c_that_calls_only_a_primitive_can_be_interrupted
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count)
      require "timeout"
      [[1, :zero?], [1, :class], [GC, :count], [GC, :stress]].each do |item, name|
        Timeout.timeout(0.02) { [item].cycle(&name) }
      rescue Timeout::Error => e
        p e
      end
    RUBY
  end

  def test_the_return_of_enable_after_c_calls_were_traced
    same_as_interpreter(<<~RUBY).counted(:exit_tracing)
      def watch(kind, events = [])
        trace = TracePoint.new(kind) { events << [it.event, it.method_id] }
        trace.enable
        trace.disable
        events
      end
      %i[c_call return return c_call return].each { |kind| show { watch(kind) } }
    RUBY
  end

  def test_lines_after_a_target_could_not_be_traced
    same_as_interpreter(<<~RUBY).counted(:exit_tracing)
      def empty = nil
      def work(n)
        n += 1
        n * 2
      end
      events = []
      trace = TracePoint.new(:line) { events << it.lineno }
      show { work(1) }
      show { trace.enable(target: method(:empty)) }
      show { trace.disable; work(2) }
      show { trace.enable; work(3); trace.disable; events }
    RUBY
  end

  def test_leaf_builtins_that_are_warm_have_no_events
    same_as_interpreter(<<~RUBY).counted(:exit_tracing)
      def work(n) = [n.odd?, n.class, n.zero?, n.abs]
      events = []
      trace = TracePoint.new(:line, :call, :return) { events << [it.event, it.method_id, it.path, it.lineno] }
      3.times { show { 3.times { work(it) }; trace.enable; work(1); work(2); trace.disable; events.slice!(0..) } }
    RUBY
  end
end
