# frozen_string_literal: true

# Code whose methods and constants keep changing is not compiled again and again.
$VERBOSE = nil
def total = (1..20).sum { |n| rate(n) + LIMIT }
40_000.times do |turn|
  Object.const_set(:LIMIT, turn)
  Object.define_method(:rate) { |n| n + turn }
  total
end
