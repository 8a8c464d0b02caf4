# frozen_string_literal: true

require "fileutils"
require_relative "baseline"
require_relative "exclusions"
require_relative "runner"

module Conformance
  # Runs with Rutile the tests that pass in the interpreter, and reports those that no longer do.
  class Comparison
    def initialize(tree, settings)
      @settings = settings
      @runner = Runner.new(tree)
      @baseline = Baseline.new(tree, settings[:cache])
      @logs = "#{settings[:cache]}/logs"
      FileUtils.mkdir_p(@logs)
    end

    # Returns the numbers of passed, failed and skipped tests.
    def check(suite, files)
      queue = Queue.new(files).close
      workers = Array.new(@settings[:jobs]) do
        Thread.new do
          counts = []
          while (file = queue.pop)
            counts << compare(suite, file)
          end
          counts
        end
      end
      workers.flat_map(&:value).transpose.map(&:sum)
    ensure
      workers&.each(&:kill)&.each(&:join)
    end

    private

    def compare(suite, file)
      plain = @baseline.fetch(suite, file)
      expected = passes(plain).grep_v(SET_ASIDE.dig(file, 0))
      skipped = plain.tests.size - expected.size
      return [0, 0, skipped] if expected.empty?

      run = run_with_rutile(suite, file, plain)
      failed = expected - passes(run)
      lines = describe(failed, run, plain)
      report(file, lines, run.output) if lines.any?
      [expected.size - failed.size, [failed.size, lines.size].max, skipped]
    end

    def passes(run) = run.tests.select { |_, result| result == "pass" }.keys

    def run_with_rutile(suite, file, plain)
      limit = @settings[:timeout] || ((60 * Runner::SLOWDOWN) + (10 * plain.seconds.ceil))
      run = @runner.run(suite, file, @settings[:rutile].transform_keys(&:to_s), limit)
      warn "#{file}: #{plain.seconds.round(1)} s plain, #{run.seconds.round(1)} s with Rutile" if @settings[:verbose]
      run
    end

    def describe(failed, run, plain)
      return run.abnormal && !plain.abnormal ? ["outside any test: #{run.abnormal}"] : [] if failed.empty?

      reached, unreached = failed.partition { run.tests.key?(_1) }
      lines = reached.map { "#{_1}: #{run.tests[_1] == "running" ? run.abnormal : run.tests[_1]}" }
      return lines if unreached.empty?

      lines << "#{unreached.size} tests not reached, from #{unreached.first}: #{run.abnormal || "see the log"}"
    end

    def report(file, lines, output)
      log = "#{@logs}/#{file.tr("/", "-")}.log"
      File.binwrite(log, output)
      print "#{lines.map { "FAIL #{file}: #{_1}\n" }.join}     log: #{log}\n"
    end
  end
end
