# frozen_string_literal: true

# One method meets objects with hundreds of layouts, most of them too complex to have one.
class Bag
  attr_reader :last

  def initialize(name) = [instance_variable_set(name, 0), @last = 1]
  def bump = @last += 1
end
bags = Array.new(300) { |n| Bag.new(:"@v#{n}") }
10_000.times { bags.sum { |bag| bag.bump + bag.last } }
