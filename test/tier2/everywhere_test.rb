# frozen_string_literal: true

require "test_helper"

# Tier 2 among Ractors, and in loops that are older than Rutile.
class Tier2EverywhereTest < RutileTest
  def test_ractors_run_regions_side_by_side
    optimized(<<~RUBY).counted(:removed_allocation)
      Warning[:experimental] = false
      Point = Struct.new(:x, :y)
      def step(i, by) = Point.new(i, [by]).then { it.x + it.y[0] }
      def work(n) = (1..20_000).sum { |i| GC.start if i % 5000 == n; step(i, i % 3000 == n ? 0.5 : 1) }
      Ractor.new { 1 }.value
      Prelude.recount
      show { Array.new(3) { Ractor.new(it) { work(it) } }.map(&:value) }
    RUBY
  end

  def test_a_region_notices_that_an_object_has_been_moved
    optimized(<<~RUBY)
      Warning[:experimental] = false
      PORT = Ractor::Port.new
      PORT.send(1)
      def pass(thing, move) = PORT.send(move ? thing : 0, move: true)
      def run(move) = (pair = [1, +"two"]; a, = pair; [pair, pair[1]].each { pass(it, move) if Array === it }; a, b = pair; [a, b])
      40.times { run(false) }
      show { run(true).map { Ractor::MovedObject === it } }
    RUBY
  end

  # The interpreter of 3.4 clears its caches before it has the new method, and now and then loops on with the old one.
  def test_a_redefinition_reaches_a_loop_in_another_ractor
    counters = same_as(Run.new(":stopped\n", ""), <<~RUBY, "--opt-threshold=10 --sync --stats")
      Warning[:experimental] = false
      def going? = true
      port = Ractor::Port.new
      ractor = Ractor.new(port) { |port| n = 0; (port << n if (n += 1) == 100_000; [n]) while going?; :stopped }
      port.receive
      def going? = false
      show { ractor.value }
    RUBY
    counters.counted(:optimized_region_count, :optimized_entry_count)
  end

  def test_a_loop_that_was_running_is_entered
    ["Rutile.enable if i == 10", "Thread.new { Rutile.enable }.join if i == 10"].each do |start|
      run = succeed("-rrutile", "-e", <<~RUBY, env: { "RUTILE_OPTS" => "--opt-threshold=100 --sync" })
        i = sum = 0
        bump = -> { sum += 1 }
        while i < 5000
          #{start}
          bump.call if i == 4000
          sum += i += 1
        end
        p sum, Rutile.stats[:optimized_region_count] > 0
      RUBY
      assert_equal "12502501\ntrue\n", run.out
    end
  end
end
