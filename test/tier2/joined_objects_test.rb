# frozen_string_literal: true

require "test_helper"

# What is known of a virtual object after paths have met.
class Tier2JoinedObjectsTest < RutileTest
  def test_random_methods
    program = "load #{File.join(ROOT, "test/programs/random_escapes.rb").dump}; try_methods(5, 400)"
    counters = same_as_interpreter(program, "--opt-threshold=50 --sync")
    counters.counted(:removed_allocation, :delayed_allocation, :joined_object)
  end

  def test_a_hash_keeps_its_keys_through_joins_and_loops
    optimized(<<~RUBY).counted(:removed_allocation, :joined_object)
      def either(first) = (first ? { a: 1, b: 2 } : { b: 3, a: 4 })[:a]
      def alike(first) = (first ? { a: 1, b: 2 } : { a: 3, b: 4 }).then { [it.fetch(:b, :none), it.key?(:c)] }
      def turns(n, hash = { a: 0, b: 1 }, i = 0) = ((hash = { a: hash[:a] + 1, b: hash.key?(:b) }; i += 1) while i < n; hash[:b])
      def other(n, hash = { a: 0 }, i = 0) = ((hash = { b: hash.key?(:a) }; i += 1) while i < n; [hash[:a], hash[:b]])
      show { Array.new(200) { [either(it.odd?), alike(it.odd?), turns(it % 3), other(it % 3)] }.uniq }
    RUBY
  end

  def test_what_both_arms_have_made_may_be_no_object_of_that_kind
    optimized(<<~RUBY).counted(:delayed_allocation)
      @a = @b = nil
      def run(n, first, last = nil, i = 0)
        (last = [i, i]; i += 1) while i < n
        first ? @a = last : @b = last
        _, second = last
        last ? second : :none
      end
      show { Array.new(300) { run(it % 3, it.even?) }.tally }
    RUBY
  end
end
