# frozen_string_literal: true

require "fileutils"
require "rbconfig"
require "tmpdir"
require_relative "results"

module Conformance
  # What one process did with one file. `abnormal` is nil, or says how the process crashed or hung.
  Run = Struct.new(:tests, :abnormal, :seconds, :output)

  # Runs one file of tests, in its own process group and within a time limit.
  class Runner
    # How many times longer a file may take, under an emulator.
    SLOWDOWN = Integer(ENV.fetch("RUTILE_SLOWDOWN", 1))
    ENVIRONMENT = {
      "RUBY" => RbConfig.ruby, "RUBY_EXE" => RbConfig.ruby, "RUBY_FLAGS" => "--disable-gems",
      "LANG" => "C.UTF-8", "LC_ALL" => nil, "MAKEFLAGS" => nil, "MFLAGS" => nil
    }.freeze

    def initialize(tree)
      @tree = tree
    end

    # Rutile is switched on through `environment`, so that child processes get it too.
    def run(suite, file, environment, limit)
      Dir.mktmpdir("t", @tree) do |tmp|
        own = { "TMPDIR" => tmp, "SPEC_TEMP_DIR" => "#{tmp}/spec", "CONFORMANCE_EVENTS" => "#{tmp}/events" }
        FileUtils.touch("#{tmp}/events")
        started = now
        status = supervise(ENVIRONMENT.merge(own, environment), [*suite.arguments, file], "#{tmp}/output", limit)
        output = File.binread("#{tmp}/output")
        tests, done = results(suite, output, "#{tmp}/events")
        Run.new(tests, abnormality(status, done, limit), now - started, output)
      end
    end

    private

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def results(suite, output, events)
      suite.name == "bootstrap" ? Results.from_bootstrap(output) : Results.from_events(File.binread(events), @tree)
    end

    def abnormality(status, done, limit)
      if !status then "hung (killed after #{limit} s)"
      elsif status.signaled? then "crashed (SIG#{Signal.signame(status.termsig)})"
      elsif !done then "exited early (status #{status.exitstatus})"
      end
    end

    # Returns the exit status, or nil at the time limit. Leaves the process group empty.
    def supervise(environment, arguments, output, limit)
      pid = spawn(environment, RbConfig.ruby, "--disable-gems", *arguments,
                  chdir: @tree, pgroup: true, rlimit_core: 0, in: File::NULL, %i[out err] => output)
      waiter = Process.detach(pid)
      waiter.join(limit)&.value
    ensure
      begin
        Process.kill(:KILL, -pid) if pid
      rescue Errno::ESRCH
        # Already empty.
      end
      waiter&.join
    end
  end
end
