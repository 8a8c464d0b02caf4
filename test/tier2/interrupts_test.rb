# frozen_string_literal: true

require "test_helper"

class Tier2InterruptsTest < RutileTest
  LOOPS = {
    while: "n ^= 1 while true",
    empty_while: "nil while true",
    loop: "loop { n ^= 1 }",
    times: "FIXNUM_MAX.times { n ^= it }",
    upto: "0.upto(FIXNUM_MAX - 1) {}",
    range: "(0...FIXNUM_MAX).each { n = [it, 0.5][0] }",
    redo: "[1].each { n ^= 1; redo }",
    recursion: "fib(90)"
  }.freeze

  LOOPS.each do |name, code|
    define_method(:"test_#{name}_answers_a_signal_and_a_raise") do
      optimized(<<~RUBY)
        def fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2)
        def spin(n = 0) = begin; yield; #{code}; rescue RuntimeError => e; e.message; end
        trap(:USR1) { raise "signalled" }
        show { spin { fork { sleep 0.02; Process.kill(:USR1, Process.ppid); exit! } }.tap { Process.wait } }
        Thread.current.priority = -3
        show { spin { Thread.new { sleep 0.005; Thread.main.raise "raised" } } }
      RUBY
    end
  end

  def test_a_loop_sees_what_another_thread_writes
    optimized(<<~RUBY).counted(:loop_region)
      Thread.current.priority = -3
      def soon = Thread.new { sleep 0.005; yield }
      def local(done = false) = (soon { done = true }; nil until done; :local)
      def ivar = (@done = false; soon { @done = true }; nil until @done; :ivar)
      def element(box = [false]) = (soon { box[0] = true }; nil until box[0]; :element)
      def length(list = []) = (soon { list << 1 }; nil while list.empty?; :length)
      def done? = false
      def redefined = (soon { def done? = true }; nil until done?; :redefined)
      p [local, ivar, element, length, redefined]
      done = false
      soon { done = true }
      nil until done
    RUBY
  end

  def test_a_trap_reads_and_writes_the_locals_of_the_loop
    optimized(<<~RUBY).counted(:loop_region)
      def run(i = 0, x = 0.0, stop = false, seen = nil)
        trap(:USR1) { seen = [i > 100, (x - i * 0.5).abs <= 0.5]; stop = true }
        (i += 1; x += 0.5; fork { sleep 0.02; Process.kill(:USR1, Process.ppid); exit! } if i == 200) until stop
        Process.wait
        [seen, x == i * 0.5]
      end
      show { run }
    RUBY
  end

  def test_timeout_and_kill_run_ensure_with_exact_locals
    optimized(<<~RUBY).counted(:inlined_block)
      require "timeout"
      def spin(log, i = 0, x = 0.0)
        loop { i += 1; x += 2.0; log << :hot if i == 100 }
      ensure
        $exact = x == i * 2.0
      end
      Thread.current.priority = -3
      def timed_out = (Timeout.timeout(0.05) { spin([]) } rescue $!.class)
      # On a busy machine the time can run out before the loop starts.
      show { ended = timed_out while $exact.nil?; [ended, $exact] }
      $exact = nil
      show { log = Queue.new; thread = Thread.new { spin(log) }; log.pop; thread.kill.join; $exact }
    RUBY
  end

  def test_a_masked_interrupt_waits_for_the_end_of_the_loop
    optimized(<<~RUBY).counted(:loop_region, optimized_region_count: ...40)
      def run(i = 0)
        Thread.handle_interrupt(RuntimeError => :never) { (i += 1; Thread.current.raise("late") if i == 70) while i < 5000 }
      rescue RuntimeError
        [$!.message, i]
      end
      show { run }
    RUBY
  end

  def test_another_thread_sees_inlined_frames
    optimized(<<~RUBY).counted(:inlined_frame)
      def inner(ready, i = 0) = (i += 1; ready << true if i == 100; 0.upto(FIXNUM_MAX - 1) { i ^= 1 } if i > 100; i)
      def outer(ready, i = 0) = (i = inner(ready, i) while true)
      Thread.current.priority = -3
      thread = Thread.new(ready = Queue.new) { outer(it) }
      ready.pop
      Thread.pass until (labels = thread.backtrace_locations.map(&:label)).include?("Integer#upto")
      p labels.drop_while { it != "Integer#upto" }
    RUBY
  end

  def test_deep_recursion_overflows_the_stack
    optimized(<<~RUBY).counted(:inlined_frame)
      def direct(n) = direct(n + 1) + 1
      def tail(n) = tail(n)
      def blocks(n) = 1.times { [n].each { blocks(it + 0.5) } }
      def depth(n) = n == 0 ? 0 : depth(n - 1) + 1
      def survive(name) = begin; send(name, 0); rescue SystemStackError => e; e.message; end
      %i[direct tail blocks].each do |name|
        show { [survive(name), Thread.new { survive(name) }.value, Fiber.new { survive(name) }.resume] }
      end
      show { [depth(8000), Thread.new { depth(8000) }.value, Fiber.new { depth(1000) }.resume] }
    RUBY
  end
end
