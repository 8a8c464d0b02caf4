# frozen_string_literal: true

# Every receiver has a class of its own, which soon dies.
module Role
  def act(number) = number + 1
end

def use(object) = object.act(1) + object.act(2)
kept = []
100_000.times { |n| use(kept[n % 5000] = Object.new.extend(Role)) }
