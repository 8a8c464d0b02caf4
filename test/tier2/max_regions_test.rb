# frozen_string_literal: true

require "test_helper"

class Tier2MaxRegionsTest < RutileTest
  # Twelve methods, each with a loop of its own.
  WORKERS = <<~'RUBY'
    NAMES = Array.new(12) { |n| eval("def work#{n}(limit, i = 0, x = 0.5) = ((x += i * #{n}; i += 1) while i < limit; x)") }
  RUBY

  def test_cold_regions_make_room_for_hot_ones
    with_workers(<<~RUBY, "--max-regions=2").counted(:evicted_region_count, optimized_region_count: 3..)
      show { NAMES.map { |name| Array.new(30) { send(name, 500) }.uniq } }
    RUBY
  end

  def test_nothing_is_evicted_while_there_is_room
    with_workers(<<~RUBY, "--max-regions=100").counted(evicted_region_count: 0, optimized_region_count: 12..)
      show { NAMES.map { send(it, 500) } }
    RUBY
  end

  def test_equally_hot_regions_do_not_evict_each_other_for_ever
    with_workers(<<~RUBY, "--max-regions=2").counted(optimized_region_count: ...400)
      show { Array.new(300) { NAMES.sum { send(it, 60) } }.uniq }
    RUBY
  end

  def test_a_region_is_evicted_while_it_waits_for_a_call
    with_workers(<<~RUBY, "--max-regions=1").counted(:evicted_region_count)
      $VERBOSE = nil
      def rate = 1
      def run(hook, x = 0.5) = (1.upto(90) { |i| pair = [i, x]; hook[i]; x = pair[1] + pair[0] * rate }; x)
      show { run(Hash.new { |_, i| (NAMES.each { send(it, 5000) }; GC.start; def rate = 1000) if i == 70 }) }
    RUBY
  end

  def test_a_region_is_evicted_under_a_suspended_fiber
    with_workers(<<~RUBY, "--max-regions=1").counted(:evicted_region_count)
      def label(i) = "kept by the code alone".size + i
      fiber = Fiber.new { (1..90).map { |i| Fiber.yield; label(i) * 0.5 } }
      70.times { fiber.resume }
      p NAMES.map { send(it, 5000) }
      GC.compact
      result = fiber.resume while fiber.alive?
      p result
    RUBY
  end

  def test_a_caller_outlives_the_region_of_its_callee
    with_workers(<<~RUBY, "--max-regions=2").counted(:evicted_region_count)
      def fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2)
      show { NAMES.map { [fib(14), send(it, 5000), fib(14)] } }
    RUBY
  end

  private

  def with_workers(program, options) = optimized(WORKERS + program, options)
end
