# frozen_string_literal: true

require "test_helper"

# A targeted TracePoint that cannot be enabled leaves the VM's count of such hooks too low.
class FailedHookTest < RutileTest
  def test_a_targeted_hook_runs_as_it_does_in_the_vm_after_one_has_failed
    same_as_interpreter(<<~RUBY).counted(:exit_tracing)
      def traced(n) = n + 1
      failed = TracePoint.new(:line) { nil }
      show { failed.enable(target: method(:traced)) }
      failed.disable
      TracePoint.new(:call) { p it.method_id }.enable(target: method(:traced))
      other = TracePoint.new(:class) { nil }
      6.times { |n| n.odd? ? other.enable : other.disable; p traced(n) }
    RUBY
  end
end
