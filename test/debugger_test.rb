# frozen_string_literal: true

require "test_helper"
require_relative "support/extension"

# Debuggers and profilers count the frames that backtraces leave out.
class DebuggerTest < RutileTest
  ON_ARRAYS = %w[each each_index reverse_each map select reject count sum find index any? all? none? each_with_index
                 each_with_object(0) inject inject(0) filter_map flat_map group_by min_by max_by
                 partition].freeze
  ON_RANGES = %w[each each_with_index each_with_object(0) inject inject(0) map select reject find any? all?
                 none?].freeze
  CALLS = [
    *ON_ARRAYS.map { "[1, 2].#{it} { look }" }, *ON_RANGES.map { "(1..2).#{it} { look }" },
    *%w[Array.new(2) {}.fetch(1) 1.upto(2) 2.downto(1) 1.step(3,2) 2.times {a:1}.each {a:1}.each_key {a:1}.each_value
        "a".gsub(/a/) Built.new [1].send(:inject,0) [1].public_send(:inject,0)].map { "#{it} { look }" },
    *%w[[1].each [1].map [1].min_by [1].flat_map (1..1).map (1..1).find 1.then].map { "#{it}(&:look)" },
    "(1..2).map { [it].each_with_index { [1].inject(0) { look } } }", "[Key.new, Key.new].min_by { it }",
    "[Key.new].flat_map { it }", "[Key.new].group_by { it }", "send(:look)", "public_send(:look)", "defined",
    "proc { look }.call", "-> { look }.()", "Built.new(&:look)", "missing", "Heir.new.pass(1)"
  ].freeze
  DEFINITIONS = <<~RUBY
    class Built; def initialize = block_given? && yield(1); def pass(*) = look; end
    class Heir < Built; def pass(...) = super; end
    class Key; def <=>(_) = look; def to_ary = [look]; def hash = look; def inspect = "key"; end
    define_method(:defined) { look }
    def method_missing(name, *) = name == :missing ? look : super
    class Object; def look = ($seen << view if $seen; 1); end
  RUBY

  def test_depths
    assert_views "[depth, caller_locations.map(&:label)]"
  end

  def test_inspected_frames
    assert_views "inspected(0).map { |depth, own, owner, env| [depth, own.class, owner&.name, env&.local_variables] }"
  end

  def test_profiled_frames
    assert_views "[profiled(0, 64), profiled(4, 2), profiled(5, 1), profiled(6, 3), profiled(0, 5)]"
  end

  def test_profiled_frames_of_another_thread
    assert_views "Thread.new(Thread.current) { profiled_thread(it) }.value"
  end

  def test_depths_in_hooks_while_a_raise_leaves_an_iterator
    with_inspector <<~RUBY, :iterator
      TRACE = TracePoint.new(:c_call, :c_return, :b_return, :raise) { p [it.event, it.method_id, it.defined_class, depth] }
      def start(now) = (TRACE.enable if now)
      def raising(now) = [1].each_with_index { start(now); raise "x" if now }
      def comparing(now) = [1, now ? "a" : 2].min_by { start(now && it != 1); it }
      def finding(now) = (1..3).find { start(now); it == 2 }
      class Odd; def to_ary = (inspected(0); 1); def hash = nil; end
      def flattening(now) = [1].flat_map { start(now); now ? Odd.new : it }
      def grouping(now) = [1].group_by { start(now); now ? Odd.new : it }
      def spreading(now) = [[1, 2], now ? Odd.new : [3, 4]].filter_map { |a, b| start(now) }
      %i[raising comparing finding flattening grouping spreading].each do |name|
        40.times { send(name, false) }
        (send(name, true) rescue nil)
        TRACE.disable
      end
    RUBY
  end

  def test_a_frame_that_there_is_not
    with_inspector <<~RUBY, :iterator
      def ask(now) = [1].inject(0) { inspected(1) if now }
      40.times { ask(false) }
      show { ask(true) }
    RUBY
  end

  private

  def assert_views(view)
    with_inspector <<~RUBY, :iterator
      #{DEFINITIONS}
      def view = #{view}
      #{CALLS.each_with_index.map { |call, index| "def call#{index} = #{call}" }.join("\n")}
      #{CALLS.size}.times do |index|
        $seen = nil
        30.times { send(:"call\#{index}") }
        $seen = []
        30.times { send(:"call\#{index}") }
        p [index, $seen.uniq]
      end
    RUBY
  end

  def with_inspector(program, path)
    Extension.built("inspector") do |library|
      program = "require #{library.dump}\n#{program}"
      same_as_interpreter(program).counted(path)
      optimized(program).counted(:template)
    end
  end
end
