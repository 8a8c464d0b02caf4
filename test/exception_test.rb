# frozen_string_literal: true

require "test_helper"

class ExceptionTest < RutileTest
  def test_a_backtrace_through_native_frames
    same_as_interpreter(<<~RUBY).counted(:ruby_call, :block_call)
      def inner(n)
        10 / n
      end
      def around = yield + 1
      def outer(n)
        around { inner(n) } + 1
      end
      [1, 0, nil, 2].each { |n| show { outer(n) } }
    RUBY
  end

  def test_handlers_see_the_latest_locals
    same_as_interpreter(<<~RUBY).counted("Integer#+", "Float#*")
      def attempt(divisor, n = 1, x = 1.5)
        n += 1
        x *= 2
        n /= divisor
      rescue ZeroDivisionError
        [n, x, $!.message]
      else
        [:fine, n]
      ensure
        p [n, x]
      end
      [1, 0, "s", 1].each { |divisor| show { attempt(divisor) } }
    RUBY
  end

  def test_retry_and_causes
    same_as_interpreter(<<~'RUBY').counted(:ruby_call)
      def flaky(n) = n < 3 ? raise(IOError, "try #{n}") : n
      def persist(limit, tries = 0)
        flaky(tries += 1)
      rescue IOError
        retry if tries < limit
        raise ArgumentError, "gave up"
      end
      [5, 2].each { |limit| show { persist(limit) } }
    RUBY
  end

  def test_break_and_return_run_ensure_clauses
    same_as_interpreter(<<~RUBY).counted(:block_call)
      def guarded = begin; yield; ensure; p :ensured; end
      def breaks = 1 + guarded { guarded { break 1 }; break 2 }
      def returns = 1 + guarded { [1].each { guarded { return 3 } } }
      2.times { show { [breaks, returns] } }
    RUBY
  end

  def test_orphaned_jumps
    same_as_interpreter(<<~RUBY).counted(:ruby_call)
      def returner = proc { return 1 }
      def breaker = proc { break 1 }
      2.times { show { returner.call }; show { breaker.call } }
    RUBY
  end

  def test_catch_and_throw
    same_as_interpreter(<<~RUBY).counted(:ruby_call)
      def dive(depth, tag) = depth.zero? ? throw(tag, :surfaced) : [dive(depth - 1, tag)]
      %i[top top other].each { |tag| show { [1, catch(:top) { dive(4, tag) }, 2] } }
    RUBY
  end

  def test_native_code_goes_on_after_a_rescue
    same_as_interpreter(<<~RUBY).counted("Integer#^")
      def recover(n) = (begin; Integer("x"); rescue ArgumentError; n += 1; end; n ^ 5)
      3.times { |n| show { recover(n) } }
    RUBY
  end
end
