# frozen_string_literal: true

# The API that benchmarks are written to. It is ruby-bench's, whose scripts `require "harness"`.

require_relative "clock"
require_relative "gemfile"
require_relative "perturbation"
require_relative "report"
require_relative "turns"

# Times a benchmark, for `cargo xtask bench` or alone.
module Harness
  PID = Process.pid
  DEFAULT_ITERATIONS = 10

  class << self
    # Runs the block whenever the driver says so. With no driver, runs it ITERATIONS times and prints the times.
    def run(&)
      return TURNS.serve { nanoseconds(&) } if TURNS

      iterations = Integer(ENV.fetch("ITERATIONS", DEFAULT_ITERATIONS), exception: false)
      abort "ITERATIONS must be a whole number, not #{ENV.fetch("ITERATIONS").inspect}" unless iterations
      1.upto(iterations) do |number|
        puts format("iteration %<number>3d: %<ms>9.1f ms", number:, ms: nanoseconds(&) / 1e6)
      end
    end

    # Stops the benchmark unless the engine computed what the interpreter does.
    def check(actual, expected)
      raise "wrong result: expected #{expected.inspect}, got #{actual.inspect}" unless actual == expected
    end

    # Like Kernel#at_exit, but not in the children that a benchmark forks.
    def at_own_exit
      at_exit { yield if Process.pid == PID }
    end

    private

    def nanoseconds
      start = Clock.nanoseconds
      yield
      Clock.nanoseconds - start
    end
  end

  TURNS = Turns.connect
end

$LOAD_PATH.map! { |path| File.expand_path(path) } # benchmarks change directory
srand(1337) # ruby-bench's seed, so that generated data are the same

def run_benchmark(_iterations_hint = nil, **, &) = Harness.run(&)
def use_gemfile(extra_setup_cmd: nil) = Harness::Gemfile.setup(extra_setup_cmd)
def make_shareable(object, copy: false) = Ractor.make_shareable(object, copy:)
