# frozen_string_literal: true

module Rutile
  class Bisect
    # Runs the user's command, with Rutile in every Ruby that it starts.
    class Command
      # In seconds: for a run without Rutile, and the least for one with it.
      FIRST_TIMEOUT = 3600
      LEAST_TIMEOUT = 20

      # For each run that was asked to list them, the names of what it compiled.
      attr_reader :lists

      def initialize(words, scratch, runs: 1, timeout: nil)
        @words = words
        @scratch = scratch
        @runs = runs
        @timeout = timeout
        @longest = 0
        @lists = []
      end

      # One trial. It fails if any of its runs does. Listing keeps time from deciding what is compiled.
      def fails?(what, options = [], listing: false)
        unlisted = [*options, "--list-compiled=#{File::NULL}"]
        failure = @runs.times.lazy.filter_map { listing ? run_listing(options) : run(unlisted) }.first
        warn "rutile: #{what}: #{failure || "passes"}"
        !failure.nil?
      end

      # From now on, a run that takes far longer than those so far has hung.
      def limit_time
        @timeout = LEAST_TIMEOUT + (5 * @longest) if @timeout.nil?
      end

      # The option that has only these methods compiled.
      def only(names)
        File.binwrite(file("only"), names.join("\n"))
        "--only-listed=#{Options.escape(file("only"))}"
      end

      # The end of what the last run that failed printed.
      def last_words
        lines = File.foreach(file("failure"), mode: "rb").inject([]) { |last, line| [*last.last(9), line] }
        lines.map { |line| "\n  #{line.chomp.force_encoding("UTF-8").scrub[0, 200]}" }.join
      end

      private

      def file(name) = File.join(@scratch, name)

      def run_listing(options)
        File.write(file("list"), "")
        run([*options, "--list-compiled=#{Options.escape(file("list"))}"]).tap do
          @lists << File.binread(file("list")).lines(chomp: true).grep(/@.*:-?\d+\z/)
        end
      end

      # How it failed, if it did.
      def run(options)
        started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
        waiter = Process.detach(start(options))
        failure = waiter.join(@timeout || FIRST_TIMEOUT) ? describe(waiter.value) : "hangs"
        @longest = [@longest, Process.clock_gettime(Process::CLOCK_MONOTONIC) - started].max
        failure&.tap { File.rename(file("output"), file("failure")) }
      ensure
        stop(waiter) if waiter
      end

      def start(options)
        env = CLI.environment(options).merge(
          "RUBYLIB" => [CLI::LIB, *ENV.fetch("RUBYLIB", nil)].join(File::PATH_SEPARATOR),
          "RUBYOPT" => "#{ENV.fetch("RUBYOPT", nil)} -rrutile/enable"
        )
        spawn(env, *@words, in: File::NULL, %i[out err] => file("output"), pgroup: true, rlimit_core: 0)
      rescue SystemCallError => e
        raise CLI::UsageError, "cannot run the command: #{e.message}"
      end

      def describe(status)
        return "dies of SIG#{Signal.signame(status.termsig)}" if status.signaled?

        "fails with status #{status.exitstatus}" unless status.success?
      end

      # With whatever it left running, which would disturb the next run.
      def stop(waiter)
        Process.kill(:KILL, -waiter.pid)
        waiter.join
      rescue Errno::ESRCH
        nil
      end
    end
  end
end
