# frozen_string_literal: true

# Sieves the primes up to a limit, and prints some facts about them.

limit = 1_000_000

is_prime = Array.new(limit + 1, true)
is_prime[0] = is_prime[1] = false

factor = 2
while factor * factor <= limit
  if is_prime[factor]
    multiple = factor * factor
    while multiple <= limit
      is_prime[multiple] = false
      multiple += factor
    end
  end
  factor += 1
end

count = 0
sum = 0
twins = 0
previous = 2
widest_gap = 0
gap_start = nil

(2..limit).each do |number|
  next unless is_prime[number]

  count += 1
  sum += number
  gap = number - previous
  twins += 1 if gap == 2
  if gap > widest_gap
    widest_gap = gap
    gap_start = previous
  end
  previous = number
end

puts "#{count} primes, which add up to #{sum}"
puts "#{twins} pairs of twins"
puts "the widest gap is #{widest_gap}, after #{gap_start}"
