# frozen_string_literal: true

require "test_helper"

# Run this with --release. Without link-time optimization, the libraries share some of their code with Rutile's own.
class FootprintTest < RutileTest
  # Those are the third to fifth segments, by crates/rutile/cold.ld.
  def test_holds_neither_unwinding_tables_nor_the_tools_in_memory
    skip "only lld makes those segments, and Rust uses it only on x86-64" if Build::CONFIG["host_cpu"] != "x86_64"
    segments = succeed("-rrutile/enable", "-e", <<~'RUBY').out.split.map(&:to_i)
      3_000_000.times { |n| "a#{n}".match?(/\d\z/) }
      puts File.read("/proc/self/smaps").scan(/rutile_native.so$.*?^Rss: +(\d+)/m)
    RUBY
    assert_equal [false, false, true, true, true], segments.first(5).map(&:zero?)
  end
end
