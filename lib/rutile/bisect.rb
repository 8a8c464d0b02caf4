# frozen_string_literal: true

require "optparse"
require "tmpdir"
require_relative "bisect/command"
require_relative "bisect/names"
require_relative "bisect/replacements"

module Rutile
  # `rutile bisect`: finds the replacement, or the method whose compilation, makes a command fail.
  class Bisect
    # Says why there is no such method to be found.
    class DeadEnd < StandardError; end

    # How often an outcome must repeat to be believed.
    CONFIRMATIONS = 3
    # How many separate faults are looked for, and how many methods that one of them needs.
    MOST_METHODS = 4
    FLAKY = "The command fails only some of the time. With --runs=N, each trial gets N runs to fail in."
    ALWAYS = "The command fails with Rutile even when it compiles nothing. Please report that."
    IDLE = "The command passes, but Rutile compiled nothing in it. `rutile doctor` says whether Rutile can start."

    class << self
      def run(words)
        options = {}
        command = parser.order(words, into: options)
        raise CLI::UsageError, "no command to run\n#{parser}" if command.empty?
        raise CLI::UsageError, "--runs and --timeout must be above 0" unless options.values.all?(&:positive?)

        Dir.mktmpdir("rutile-bisect") { |scratch| new(Command.new(command, scratch, **options)).run }
      rescue OptionParser::ParseError => e
        raise CLI::UsageError, "#{e.message}\n#{parser}"
      rescue Interrupt
        130
      end

      private

      def parser
        OptionParser.new("Usage: rutile bisect [--runs=N] [--timeout=SECONDS] -- COMMAND") do |parser|
          parser.version = VERSION
          parser.on("--runs=N", Integer, "Give each trial N runs to fail in [default: 1]")
          parser.on("--timeout=SECONDS", Float, "Count a longer run as a failure [default: from the first run]")
        end
      end
    end

    def initialize(command)
      @command = command
      @excluded = []
    end

    # Returns the exit status.
    def run
      check_without_rutile
      check_with_rutile
      cure = without_replacements || without_methods
      raise DeadEnd, FLAKY unless @command.fails?("with Rutile, once more")

      puts "The command passes with:", "  RUTILE_OPTS='#{cure}'"
      0
    rescue DeadEnd => e
      puts e.message
      1
    end

    private

    def check_without_rutile
      failures = Array.new(2) { @command.fails?("without Rutile", ["--disable"]) }
      raise DeadEnd, "The command fails without Rutile too.#{@command.last_words}" if failures.all?
      raise DeadEnd, "The command sometimes fails without Rutile too.#{@command.last_words}" if failures.any?

      @command.limit_time
    end

    def check_with_rutile
      failures = Array.new(CONFIRMATIONS) { @command.fails?("with Rutile", listing: true) }
      raise DeadEnd, no_fault if failures.none?
      raise DeadEnd, FLAKY unless failures.all?
    end

    def without_replacements
      found = Replacements.at_fault(@command)
      return if found.empty?

      puts "The command fails with Rutile's replacement for the VM's #{found.join(" or ")}."
      Replacements.option(found)
    end

    def without_methods
      raise DeadEnd, ALWAYS if fails_with?([])

      @excluded << culprit until cured?
      exclusions.join(" ")
    end

    def no_fault = names.empty? ? IDLE : "The command passes with Rutile, which compiled #{names.size} of its methods."

    def names = Names.stable(@command.lists) - @excluded

    def exclusions = @excluded.map { |name| "--exclude=#{name}" }

    def cured?
      @excluded.any? && CONFIRMATIONS.times.none? { @command.fails?("with that excluded", exclusions, listing: true) }
    end

    # The last of the fewest methods that make the command fail. Excluding it is enough for that fault.
    def culprit
      raise DeadEnd, "The command fails in too many ways to exclude them all." if @excluded.size == MOST_METHODS
      raise DeadEnd, FLAKY unless names.any? && fails_with?(names)

      found = needed(names)
      puts "The command fails when #{found.first} is compiled."
      puts "It takes #{found.drop(1).join(" and ")} too, so the fault may be in either." if found[1]
      found.first
    end

    def needed(suspects)
      found = []
      until found.size == MOST_METHODS || suspects.empty? || (found.any? && fails_with?(found))
        *suspects, last = shortest_failing(suspects, found)
        found << last
      end
      found
    end

    # The command is known to fail with all of the suspects, and to pass with none.
    def shortest_failing(suspects, found)
      suspects.take((1...suspects.size).bsearch { |count| fails_with?(found + suspects.take(count)) } || suspects.size)
    end

    def fails_with?(names) = @command.fails?("compiling #{names.size} of its methods", [@command.only(names)])
  end
end
