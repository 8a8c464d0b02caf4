# frozen_string_literal: true

# Frames that are captured, and calls that are left to the VM, gain nothing and must lose nothing.
module Loud
  refine(Integer) { def shout = self + 1 }
end
using Loud
def captured(number, **options) = binding.local_variable_get(:number).shout + options.size
options = { a: 1 }
700_000.times { |n| captured(n, **options) }
