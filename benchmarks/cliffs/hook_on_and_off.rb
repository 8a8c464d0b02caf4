# frozen_string_literal: true

# A hook on C calls that comes and goes does not have code suspended and restored each time at a loss.
def leaf(number) = number.abs + 1
trace = TracePoint.new(:c_call) { nil }
1500.times do
  trace.enable { leaf(1) }
  200.times { |n| leaf(n) }
end
