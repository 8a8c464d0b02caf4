# frozen_string_literal: true

require "test_helper"

# The checking build can spread code a MiB apart, and leave out a flush of the instruction cache.
class ZonesTest < RutileTest
  # Early code comes to lead to late code: through new arms, failed guards, calls, gates and the successors of
  # invalid blocks. A collection then finds frames waiting at both ends.
  PROGRAM = <<~'RUBY'
    def rate = 1
    def early(n) = n > 5 ? late(n) + rate : n * rate
    def sum(items) = (total = 0; i = -1; total += early(items[i]) while (i += 1) < items.size; total)
    def waiting = yield + rate
    p sum([1, 2]), waiting { 1 }
    80.times { |i| eval("def filler#{i}(n) = n.odd? ? n + #{i} : n; filler#{i}(1) + filler#{i}(2)") }
    def late(n) = n == 1000 ? waiting { collect } : n + 1
    def collect = (p PAGES.call; RubyVM::YJIT.code_gc; 7)
    p sum([*1..40]), sum([1.5, 2**70, *1..40])
    Object.remove_method(:rate)
    def rate = 2.5
    p sum([*1..40]), sum([*1..40, 1000, *1..40])
  RUBY

  def test_code_that_is_spread_over_hundreds_of_megabytes_does_the_same
    expected = succeed("-rrutile", "-e", "PAGES = -> { true }\n#{PROGRAM}p true").out
    # Each MiB in use has a page of blocks, and at most one of stubs.
    program = "PAGES = -> { Rutile.stats[:live_page_count] > 2 * 160 }\n#{PROGRAM}" \
              "p Rutile.stats.values_at(:optimized_region_count, :invalidation_count, :code_gc_count).min > 0"
    assert_prints_only expected, run_with("spread_1", program, "--mem-size=1024")
  end

  def test_code_goes_on_in_the_last_zone
    program = "PAGES = -> {}\n#{PROGRAM}"
    assert_prints_only succeed("-rrutile", "-e", program).out, run_with("spread_1", program, "--mem-size=16")
  end

  # The longest are as long as a method can be. Their blocks meet zones that are ever fuller.
  def test_the_largest_blocks_fit_in_their_zones
    assert_prints_only "[1]\n{}\ntrue\n", run_with("spread_#{2**20}", <<~'RUBY', "--max-tier=1")
      wide = Array.new(8000) { (2**60) + (it * 0x100010001) }
      branches = Array.new(5400) { "when #{it + 2} then 1\n" }.join
      cases = 8000.step(2048, -248).map { [wide[9], "when #{wide.first(it).join(",")} then 1"] } + ([[9, branches]] * 10)
      p cases.map { |key, whens| eval("->(x) { case x\n#{whens} end }").call(key) }.uniq
      p Rutile.stats.slice(:exit_memory_limit, :exit_declined), Rutile.stats[:code_region_size] > 2**20
    RUBY
  end

  def test_a_write_that_is_not_flushed_ends_the_checking_build
    [1, 2, 40, 200].each do |turn|
      run = run_with("flush_#{turn}+", "PAGES = -> {}\n#{PROGRAM}")
      assert_match(/has been written, but not flushed/, run.err)
      refute_predicate run.status, :success?
    end
  end

  private

  def run_with(fault, program, options = "")
    env = { "RUTILE_FAULT" => fault, "RUTILE_OPTS" => "--call-threshold=1 --opt-threshold=10 --sync #{options}" }
    ruby("-rrutile/enable", "-e", program, env:)
  end
end
