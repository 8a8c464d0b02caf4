# frozen_string_literal: true

require "test_helper"

class SharingTest < RutileTest
  # The child runs out the counter of every method, too late for any to be hot. It calls them from C, so that no
  # loop of its own is optimized.
  PROGRAM = <<~'RUBY'
    def dirty = File.read("/proc/self/smaps_rollup")[/^Private_Dirty: +(\d+)/, 1].to_i << 10
    calls = Array.new(Integer(ARGV.first)) { |n| method(eval("def m#{n}(a) = a > 0 ? a + #{n} : -a")).to_proc }
    calls.each { [1].all?(&it) }
    items = Array.new(2100, 1)
    3.times { dirty }
    GC.start
    GC.disable
    Process.wait(fork do
      sleep 0.15
      dirty
      before = dirty
      calls.each { items.all?(&it) }
      p dirty - before, *Rutile.stats.values_at(:code_region_size, :alloc_size)
    end)
  RUBY

  def test_a_forked_child_that_runs_warm_code_shares_it_and_its_metadata
    needs_a_real_kernel "the emulator dirties pages of its own"
    methods = 2000 * Build::PAGE_SIZE / 4096
    run = succeed("-rrutile/enable", "-e", PROGRAM, methods.to_s, env: { "RUTILE_OPTS" => "--call-threshold=1" })
    dirtied, code, metadata = run.out.lines.map { Integer(it) }
    assert_operator metadata, :>, 1 << 20
    assert_operator dirtied, :<, (code + metadata) / 8
  end
end
