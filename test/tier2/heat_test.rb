# frozen_string_literal: true

require "test_helper"

# What is hot by default.
class Tier2HeatTest < RutileTest
  # Only a process that has run for a while can afford a region. At each turn `work` runs for about a seventh of a lap.
  def turns(between)
    same_as_interpreter(<<~RUBY, "--sync")
      def used = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
      def burn(seconds, text = "a" * 4_000_000, start = used) = (text.sum while used - start < seconds)
      def work(n) = n * 3 + 1
      burn(1.7) if defined?(Rutile)
      numbers = [*1..60_000]
      Prelude.recount
      p Array.new(8) { #{between}; numbers.map(&method(:work)).sum }
    RUBY
  end

  def test_waiting_cools_nothing = turns("sleep 0.8").counted(:optimized_region_count)

  def test_other_work_does = turns("burn(1.6)").counted(optimized_region_count: 0)
end
