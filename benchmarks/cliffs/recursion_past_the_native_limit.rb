# frozen_string_literal: true

# Deep recursion in a small stack keeps crossing the limit of native frames.
def down(depth) = depth.zero? ? (1..200).sum { |n| leaf(n) } : [depth].each_entry { down(depth - 1) }
def leaf(number) = number + 1
Fiber.new { 4000.times { down(130) } }.resume
