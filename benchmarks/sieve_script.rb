# frozen_string_literal: true

# A plain script, with its loops and locals at the top level. Each iteration loads it, so each runs new bytecode that
# is entered only once, as a script's is.

require_relative "harness/harness"
require "stringio"

SCRIPT = File.expand_path("scripts/sieve.rb", __dir__)

run_benchmark do
  $stdout = output = StringIO.new
  load SCRIPT
  Harness.check(output.string, <<~TEXT)
    78498 primes, which add up to 37550402023
    8169 pairs of twins
    the widest gap is 114, after 492113
  TEXT
ensure
  $stdout = STDOUT
end
