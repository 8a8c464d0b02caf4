# frozen_string_literal: true

require "test_helper"

class ConcurrencyTest < RutileTest
  def test_threads_share_code
    same_as_interpreter(<<~RUBY).counted("Integer#+")
      def sum(n, total = 0) = (n.times { |i| total += i; Thread.pass if i % 500 == 0 }; total)
      show { Array.new(4) { |k| Thread.new { sum(5000 + k) } }.map(&:value) }
    RUBY
  end

  def test_a_busy_loop_lets_other_threads_run
    same_as_interpreter(<<~RUBY).counted("Integer#+")
      def spin(started, n = 0) = (started << true; n += 1 until $done; :stopped)
      show { started = Queue.new; thread = Thread.new { spin(started) }; started.pop; $done = true; thread.value }
    RUBY
  end

  def test_a_busy_loop_takes_exceptions_and_signals
    same_as_interpreter(<<~RUBY).counted("Integer#^")
      def spin(n = 0) = (yield; n ^= 1 while true)
      def stopped(&) = spin(&) rescue $!.message
      trap(:USR1) { raise "signalled" }
      show { stopped { Thread.new { Thread.main.raise "raised" } } }
      show { stopped { Thread.new { Process.kill(:USR1, Process.pid) } } }
    RUBY
  end

  def test_fibers_suspend_native_frames
    same_as_interpreter(<<~RUBY).counted(:ruby_call, :invalidation_count)
      def offset = 1
      def walk(depth) = depth.zero? ? Fiber.yield(:bottom) : depth * 1.5 + walk(depth - 1) + offset
      fibers = Array.new(3) { |n| Fiber.new { walk(n + 2) } }
      show { fibers.map(&:resume) }
      show { fibers[0].resume(1) }
      def offset = 100
      show { fibers[1].resume(2) }
      show { fibers[2].raise("stop") }
    RUBY
  end

  def test_external_enumerators
    same_as_interpreter(<<~RUBY).counted(:block_call)
      def squares(n = 0) = loop { yield (n += 1) * n }
      show { squares = to_enum(:squares); Array.new(5) { squares.next } }
    RUBY
  end

  def test_continuations_return_twice
    same_as_interpreter(<<~RUBY).counted(:ruby_call)
      verbose, $VERBOSE = $VERBOSE, nil
      require "continuation"
      $VERBOSE = verbose
      def mark(n) = n * 2 + callcc { |again| $again = again; 0 }
      def replay(seen = [], count = 0) = (seen << [count += 1, mark(10)]; $again.call(seen.size * 0.5) if seen.size < 4; seen)
      2.times { show { replay } }
    RUBY
  end

  def test_a_fork_has_its_own_code
    same_as_interpreter(<<~RUBY).counted("Integer#+")
      def step = 1
      def total(n) = n + step
      show { total(1) }
      Process.wait(fork { Object.define_method(:step) { 0.5 }; show { [total(1), total(2r)] }; exit!(0) })
      show { [$?.success?, total(1)] }
    RUBY
  end

  def test_a_moved_object_loses_its_class_and_its_layout
    same_as_interpreter(<<~'RUBY').counted(:invalidation_count)
      Warning[:experimental] = false
      class Parcel; def open = :open; end
      def by_class(port, move) = (parcel = Parcel.new; parcel.open; port.send(parcel, move:); parcel.open)
      def by_layout(port, move) = (list = [1, move]; list.size; port.send(list, move:); [Array === list, list[0]])
      def as_text(port, move) = (text = "a#{move}"; port.send(text, move:); "<#{text}>")
      %i[by_class by_layout as_text].product([false, true]) { |name, move| show { send(name, Ractor::Port.new, move) } }
    RUBY
  end
end
