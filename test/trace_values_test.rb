# frozen_string_literal: true

require "test_helper"

# Events and their values, for each way of leaving a frame and each way of entering it, with tracing begun meanwhile.
class TraceValuesTest < RutileTest
  BODIES = {
    return_in_rescue: "begin; start; raise 'x'; rescue; return 1; end",
    return_in_block: "[1].each { start; return 2 }",
    return_in_ruby_iterator: "2.times { start; return 3 }",
    return_through_ensure: "begin; [1].each_with_index { start; return 4 }; ensure; $last = 1; end",
    return_in_ensure: "begin; start; raise 'x'; ensure; return 5; end",
    return_in_eval: "start; eval('return 6')",
    break: "(1..2).map { start; break 7 }",
    break_in_loop: "while true do begin; start; raise 'x'; rescue; break 8; end end",
    next_in_rescue: "[1].map { begin; start; raise 'x'; rescue; next 9; end }",
    retry: "tries = 0; begin; start; raise 'x' if (tries += 1) < 2; tries; rescue; retry; end",
    throw: "catch(:out) { [1].inject(0) { start; throw :out, 10 } }",
    raise: "begin; Array.new(1) { start; raise 'x' }; rescue; 11; end"
  }.freeze
  ENTRIES = [
    "it.plain", "it.send(:plain)", "it.public_send(:plain)", "it.plain(**OPTIONS)", "it.plain(&:itself)",
    "it.forwarding", "it.defined", "it.missing", "it.closure.call", "[it].map(&:plain)", "[it].map(&:defined)",
    "[it.closure].map(&:call)", "[it].min_by(&:plain)", "it.then(&:plain)", "it.yielding(&it.closure)",
    "it.splatting(&it.closure)", "it.parent", "it.forwarded", "it.defined_parent", "Built.new.nil?"
  ].freeze

  BODIES.each do |name, body|
    { ruby_events: "line call return b_call b_return raise rescue", returns: "return b_return",
      c_events: "return c_call c_return" }.each do |kind, events|
      define_method(:"test_#{kind}_of_#{name}") do
        program = traced(body, events)
        same_as_interpreter(program).counted(:ruby_call, :dynamic_call)
        optimized(program)
      end
    end
  end

  private

  def traced(body, events) = <<~RUBY
    TRACE = TracePoint.new(*%i[#{events}]) do |point|
      value = point.return_value if point.event.end_with?("return")
      $events << [point.event, point.method_id, point.lineno, Integer === value ? value : value.class]
    end
    def start = (TRACE.enable if $events && !TRACE.enabled?)
    OPTIONS = { unused: 1 }.freeze
    class Base
      #{%w[plain parent forwarded defined_parent].map { "def #{it}(unused: 0, &) = (#{body})" }.join("\n")}
    end
    class Base; def inspect = "subject"; end
    class Built; def initialize = (#{body}); end
    class Subject < Base
      define_method(:defined) { #{body} }
      define_method(:defined_parent) { super() }
      def method_missing(*) = (#{body})
      def closure = @closure ||= ->(*) { #{body} }
      def forwarding(...) = plain(**OPTIONS).then { it } && relay(...)
      def relay(...) = plain(...)
      def parent = super(**OPTIONS)
      def forwarded(...) = super
      def yielding = yield
      def splatting = yield(**OPTIONS)
    end
    subject = Subject.new
    [#{ENTRIES.map { "proc { [#{it}] }" }.join(",\n")}].each_with_index do |entry, index|
      $events = nil
      25.times { entry.call(subject) }
      $events = []
      result = entry.call(subject)
      TRACE.disable
      $events.each { p [index, result, *it] }
    end
  RUBY
end
