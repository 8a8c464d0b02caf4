# frozen_string_literal: true

module Conformance
  # Files that never run, whatever --files says, and why.
  EXCLUDED = {
    "test/ruby/test_{yjit,yjit_exit_locations,zjit}.rb" => "assert on YJIT's and ZJIT's own counters and options",
    "test/ruby/test_allocation.rb" => "asserts the interpreter's exact allocation counts",
    "test/ruby/test_{bignum,memory_view}.rb" => "cannot load without the -test- extensions",
    "test/ruby/test_{default_gems,require_lib}.rb" => "check the source tree's libraries",
    "spec/ruby/core/io/nonblock_spec.rb" => "listens on every network interface",
    "spec/ruby/core/process/setpriority_spec.rb" => "as root, renices all of root's processes",
    "test/ruby/test_{argf,ast,env,file_exhaustive,rubyoptions}.rb" => "slow, and not about generated code"
  }.freeze

  # Single tests that notice a preloaded JIT's mere presence, by file, and how. They count as skipped.
  SET_ASIDE = {
    "spec/ruby/core/kernel/require_spec.rb" => [/are already required/, "asserts the exact list of loaded features"],
    "test/ruby/test_box.rb" =>
      [/test_prelude_gems_and_loaded_features/, "counts the lines on stderr, where Rutile declines"],
    "test/ruby/test_fiber.rb" => [/test_fiber_pool_stack_acquire_failure/, "omits itself when YJIT is said to be on"]
  }.freeze
end
