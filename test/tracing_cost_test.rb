# frozen_string_literal: true

require "test_helper"

# Only code that a hook listens to leaves native code.
class TracingCostTest < RutileTest
  def test_full_speed_once_a_trace_is_off
    [":line", ":call", ":c_call", ":b_call", ""].each do |events|
      same_as_interpreter(<<~RUBY).counted(:ruby_call, side_exit_count: 0)
        def leaf(n) = n.abs + 1
        def work = [1, 2].map { leaf(it) }
        def afterwards = work
        work
        TracePoint.new(#{events}) {}.enable { work }
        Prelude.recount
        100.times { show { afterwards } }
      RUBY
    end
  end

  def test_full_speed_once_coverage_is_off
    Tempfile.create(["covered", ".rb"]) do |file|
      File.write(file, "def work(n)\n  n.odd? ? 1 : 2\nend\n")
      same_as_interpreter(<<~RUBY).counted(:compiled_block_count, side_exit_count: 0)
        require "coverage"
        Coverage.start(:all)
        load #{file.path.dump}
        show { 5.times { work(it) }; Coverage.result.values }
        Prelude.recount
        100.times { |n| show { work(n) } }
      RUBY
    end
  end

  def test_tracing_one_method_leaves_the_code_of_the_others
    optimized(<<~RUBY).counted(invalidation_count: 0..20, dropped_region_count: 0, compiled_block_count: 0..60)
      def traced(n) = n + 1
      def other(n) = n * 2
      def work = (1..50).sum { other(it) }
      def request(seen) = TracePoint.new(:call) { seen << it.method_id }.enable(target: method(:traced)) { traced(work) }
      seen = []
      20.times { request(seen) }
      Prelude.recount
      show { Array.new(5) { request(seen) } << seen.tally }
      show { i = 0; i += 1 while i < 100 }
    RUBY
  end

  def test_tracing_one_method_reaches_the_code_that_inlined_it
    optimized(<<~RUBY).counted(:inlined_method, :inlined_frame, :invalidation_count)
      def constant = 7
      def small(n) = [n].map { it + 1 }
      define_method(:defined) { it }
      def work(n) = constant + small(n)[0] + defined(n) + (n.zero? ? 1 : 0)
      2.times do
        [method(:constant), method(:small), method(:defined), 0.method(:zero?)].each do |target|
          100.times { work(it) }
          seen = []
          TracePoint.new(:call, :b_call, :return) { seen << [it.event, it.method_id] }.enable(target:) { 3.times { work(it) } }
          p seen
        end
      end
    RUBY
  end

  def test_code_that_keeps_meeting_a_hook_is_left_to_the_interpreter
    %i[line c_call].each do |event|
      same_as_interpreter(<<~RUBY, "--call-threshold=2").counted(exit_tracing: 1..1000)
        def leaf(n) = n.abs
        def work = 100.times { leaf(it) }
        5.times { work }
        count = 0
        TracePoint.new(:#{event}) { count += 1 }.enable { 100.times { work } }
        p count
      RUBY
    end
  end

  def test_watching_class_bodies_leaves_methods_native
    same_as_interpreter(<<~RUBY).counted(:ruby_call, side_exit_count: 0)
      def leaf(n) = n + 1
      def work = [1, 2].map { leaf(it) }
      def afterwards = work
      work
      TracePoint.new(:class) { p [it.event, it.self] }.enable
      class Box; end
      Prelude.recount
      100.times { show { afterwards } }
    RUBY
  end
end
