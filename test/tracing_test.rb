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
end
