# frozen_string_literal: true

# A raise destroys native frames, and the survivors are resumed one by one.
def dive(depth) = depth.zero? ? throw(:out) : dive(depth - 1) + 1
def guard(depth) = depth.zero? ? (catch(:out) { dive(5) } || 0) : guard(depth - 1) + 1
150_000.times { guard(20) }
