# frozen_string_literal: true

# Each call ends by a throw from a block that C code runs.
def first_even(hash) = hash.each_entry { |_, value| return value if value.even? }
def outer(hash) = first_even(hash) + 1
table = { a: 1, b: 2 }
800_000.times { outer(table) }
