# frozen_string_literal: true

require "test_helper"

# Frames that wait in code while it is collected.
class CollectionTest < RutileTest
  # New code takes the place of what was freed, and whatever only old code kept alive is gone.
  COLLECT = <<~'RUBY'
    def collect
      2.times do |turn|
        RubyVM::YJIT.code_gc
        20.times { |n| eval("->(a) { [a + #{n}, a.to_s, a * 0.5].size + turn }").call(n) }
        GC.compact
      end
    end
  RUBY

  def test_frames_return_to_collected_code
    collected(<<~RUBY).counted(:freed_code_size, :freed_page_count, :freed_iseq_count, side_exit_count: 0)
      def dive(n, late) = n.zero? ? (collect if late; 0.5) : [n, "x" * n, dive(n - 1, late) * 1.5].last + n
      def around(late) = [1, 2].each_with_index.map { |a, b| a + b + (begin; dive(5, late); ensure; a += 1; end) }
      show { [around(false), around(true), around(false)] }
    RUBY
  end

  def test_threads_and_fibers_wait_through_collections
    collected(<<~RUBY)
      def wait(queue, n) = n.zero? ? queue.pop : wait(queue, n - 1) + n
      def pause(n) = n.zero? ? Fiber.yield : pause(n - 1) * 2
      queues = Array.new(3) { Queue.new }
      waiting = queues.each_with_index.map do |queue, n|
        thread = Thread.new { Fiber.new { wait(queue, n) }.resume + wait(queue, 2) }
        Thread.pass until thread.stop?
        [thread, Fiber.new { pause(n) + pause(1) }.tap(&:resume)].tap { collect }
      end
      queues.each { it << 1 << 2.5 }
      show { waiting.map { |thread, fiber| [thread.value, fiber.resume(3), collect, fiber.resume(4r)] } }
    RUBY
  end

  def test_a_continuation_returns_to_collected_code_again_and_again
    collected(<<~RUBY)
      $VERBOSE = nil
      require "continuation"
      def mark(n) = n.zero? ? callcc { $again = it; 0 } : [mark(n - 1), "level"].first + n
      $seen = []
      $seen << mark(4)
      collect
      $again.call($seen.size * 1.5) if $seen.size < 3
      show { $seen }
    RUBY
  end

  def test_regions_wait_in_calls_through_collections
    optimized(COLLECT + <<~RUBY).counted(:code_gc_count, deopt_invalidated: 2..)
      Point = Struct.new(:x, :y)
      def inner(i, step) = (point = Point.new(i * 0.5, [i]); step.call(i); point.x + point.y[0])
      def outer(step) = (total = 0.0; 100.times { |i| total += inner(i, step) }; total)
      fiber = Fiber.new { outer(->(i) { Fiber.yield if i == 70 }.method(:call)) }.tap(&:resume)
      show { [outer(->(i) { collect if i == 80 }.method(:call)), fiber.resume] }
    RUBY
  end

  def test_a_region_is_being_optimized_meanwhile
    collected(<<~RUBY, "--opt-threshold=5").counted(:dropped_region_count)
      def work(n) = (1..n).sum { it * it % 7 }
      show { Array.new(20) { |n| work(n).tap { RubyVM::YJIT.code_gc } } }
    RUBY
  end

  def test_a_forked_child_collects
    collected(<<~RUBY)
      def wait(n) = n.zero? ? Fiber.yield : wait(n - 1) + n
      fiber = Fiber.new { wait(3) }.tap(&:resume)
      Thread.new { Fiber.new { sleep }.resume }.then { |thread| Thread.pass until thread.stop? }
      Process.wait(fork { Prelude.silence; collect; show { fiber.resume(1) } })
      collect
      show { [$?.success?, fiber.resume(2.5)] }
    RUBY
  end

  def test_ractors_collect_while_others_compile
    collected(<<~RUBY).counted(code_gc_count: 60)
      Warning[:experimental] = false
      def mix(n) = n.zero? ? 0.5 : [n, n.to_s, n * 1e300].size + mix(n - 1)
      ractors = Array.new(3) { Ractor.new { (1..400).sum { |n| RubyVM::YJIT.code_gc if n % 20 == 0; mix(n % 9) } } }
      show { ractors.map(&:value) }
    RUBY
  end

  def test_a_c_method_that_collects_and_starts_tracing_still_fires_its_return
    collected(<<~RUBY)
      trace = TracePoint.new(:c_return) { p it.method_id }
      def start(trace) = [trace].each_entry { collect; it.enable }.size
      start(trace)
      trace.disable
    RUBY
  end

  private

  def collected(program, options = "") = same_as_interpreter(COLLECT + program, options).counted(:code_gc_count)
end
