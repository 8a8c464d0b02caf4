# frozen_string_literal: true

require "test_helper"

class Tier2TemplatesTest < RutileTest
  # Each runs its block for `x` from 0 to 79, in some order.
  ITERATORS = {
    times: "80.times { |x| %s }",
    loop: "(x = -1; loop { raise StopIteration if (x += 1) >= 80; %s })",
    upto: "0.upto(79) { |x| %s }",
    downto: "79.downto(0) { |x| %s }",
    step: "0.step(79, 1) { |x| %s }",
    range_each: "(0...80).each { |x| %s }",
    range_map: "(0..79).map { |x| %s; x * 0.5 }",
    for: "for x in list do %s end",
    array_new: "Array.new(80) { |x| %s; x * 0.5 }",
    each: "list.each { |x| %s }",
    each_with_index: "list.each_with_index { |x, i| total += i; %s }",
    each_index: "list.each_index { |x| %s }",
    reverse_each: "list.reverse_each { |x| %s }",
    map: "list.map { |x| %s; x * 0.5 }",
    select: "list.select { |x| %s; x.odd? }",
    reject: "list.reject { |x| %s; x.even? }",
    sum: "list.sum { |x| %s; x * 0.1 }",
    inject: "list.inject { |sum, x| %s; sum + x }",
    any: "list.any? { |x| %s; x == 75 }",
    all: "list.all? { |x| %s; x != 75 }",
    none: "list.none? { |x| %s; x == 75 }",
    count: "list.count { |x| %s; x.odd? }",
    find: "list.find { |x| %s; x == 75 }",
    index: "list.index { |x| %s; x == 75 }",
    each_with_object: "list.each_with_object([]) { |x, memo| %s; memo << x }"
  }.freeze

  JUMPS = [
    "total += 1r if x == at", "break total if x == at", "next 3 if x == at", "return total if x == at",
    "throw :out, total if x == at", "redo if x == at && (log << x).size == 1", "total += 1 / (x - at)",
    "begin; total += 1 / (x - at); rescue ZeroDivisionError; log << $!.backtrace.first(4); end",
    "total += rescuing(x - at)", "begin; break if x == at; ensure; total += 1; end",
    "begin; raise StopIteration if x == at; ensure; total += 1; end"
  ].freeze

  OBSERVERS = [
    "log << caller(0, 5) if x == at", "log << binding.eval('total += 1; x') if x == at",
    "Fiber.yield(total) if x == at", "callcc { $again = it } if x == at", "TRACE.enable if x == at"
  ].freeze

  CHANGES = ["pop", "shift(9)", "clear", "reverse!", "push(90, 91)", "unshift(90)", "replace([7])", "fill(nil, 70)",
             "concat([*100..300]).slice!(90..)", "dup.clear; list[70] = 1"].freeze

  ITERATORS.each do |name, call|
    # These two are written in Ruby.
    paths = %i[times loop].include?(name) ? %i[inlined_block] : %i[inlined_block template]

    define_method(:"test_#{name}_goes_on_after_a_jump") do
      optimized(program(call, JUMPS, "catch(:out) { send(name, [*0..79], at, log) }", <<~RUBY)).counted(*paths)
        def rescuing(n) = begin; 1 / n; rescue ZeroDivisionError; 1000; end
      RUBY
    end

    # A continuation does not restore these iterators' state, so they are left to C once there can be one.
    shares_state = name.match?(/inject|with_index|array_new/)
    define_method(:"test_#{name}_is_observed_from_its_block") do
      optimized(program(call, OBSERVERS, "observe(name, at, log)", <<~RUBY)).counted(*(paths unless shares_state))
        $VERBOSE = nil
        require "continuation"
        TRACE = TracePoint.new(:c_return, :b_return, :return) { $log << [it.event, it.method_id, it.lineno] }
        def observe(name, at, log)
          $log = log
          fiber = Fiber.new do
            log << send(name, [*0..79], at, log).inspect
            TRACE.disable
            $again.tap { $again = nil }&.call
          end
          log << fiber.resume while fiber.alive?
        end
      RUBY
    end
  end

  ITERATORS.select { |_, call| call.include?("list") }.each do |name, call|
    define_method(:"test_#{name}_while_the_array_changes") do
      changes = CHANGES.map { |change| "(list.#{change}; at = -1) if x == at" }
      optimized(program(call, changes, "send(name, [*0..79], at, log)")).counted(:inlined_block, :template)
    end
  end

  private

  # Gives each surprise a method of its own. It strikes first when that is optimized, then often enough to be compiled.
  def program(call, surprises, start, setup = "")
    methods = surprises.each_with_index.map do |surprise, n|
      "def run#{n}(list, at, log, total = 0.5) = [#{format(call, "total += x; #{surprise}")}, total]"
    end
    <<~RUBY
      #{setup}#{methods.join("\n")}
      def outcome(name, at, log = []) = begin; [#{start}, log]; rescue => e; [e.message, e.backtrace.first(6), log]; end
      #{surprises.size}.times { |n| show { ([-1] * 12 + [60] * 14 + [-1, 1, 79]).map { outcome(:"run\#{n}", it) }.uniq } }
    RUBY
  end
end
