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
