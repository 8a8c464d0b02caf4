# frozen_string_literal: true

# Entering native code for a block that does next to nothing must not cost more than interpreting it.
numbers = (1..1000).to_a
1500.times do
  numbers.take_while { |n| n }
  numbers.each_slice(1) { nil }
  numbers.zip(numbers) { nil }
end
