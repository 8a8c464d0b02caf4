# frozen_string_literal: true

require "rbconfig"
require_relative "../rutile"

# What only the command needs.
module Rutile
  autoload :Bisect, File.expand_path("bisect", __dir__)
  autoload :Doctor, File.expand_path("doctor", __dir__)
  autoload :Explain, File.expand_path("explain", __dir__)

  # The `rutile` command. `require "rutile"` loads none of it.
  module CLI
    # A wrong command line.
    class UsageError < StandardError; end

    LIB = File.expand_path("..", __dir__)
    RUBY = [RbConfig.ruby, "-I", LIB, "-rrutile/enable"].freeze
    USAGE = <<~TEXT
      Usage: rutile [options] app.rb [args]
             rutile explain [--output=FILE] [options] app.rb [args]
             rutile bisect [--runs=N] [--timeout=SECONDS] -- COMMAND
             rutile doctor [options]
    TEXT

    class << self
      # Returns the exit status. Only the first word can name a subcommand.
      def run(words)
        case words
        in ["explain", *rest] then Explain.run(rest)
        in ["bisect", *rest] then Bisect.run(rest)
        in ["doctor", "--help" | "-h"] then help
        in ["doctor", *] then run_doctor(*split(words.drop(1)))
        else run_program(*split(words))
        end
      rescue UsageError => e
        warn "rutile: #{e.message}"
        2
      end

      # The options, and the program with its arguments.
      def split(words, valued = Options::VALUED)
        rest = words.dup
        options = []
        options << Options.shift(rest, valued) while rest.first&.start_with?("--") && rest.first != "--"
        [options, rest.drop(rest.first == "--" ? 1 : 0)]
      end

      def check(options, program)
        Rutile.send(:check, options)
        raise UsageError, "no program to run\n#{USAGE}" if program.empty?
      rescue ArgumentError => e
        raise UsageError, e.message
      end

      # The environment of a child that has these options too.
      def environment(options)
        words = [*ENV.fetch("RUTILE_OPTS", nil), *options.map { |option| option.b.gsub(/\s/) { Options.escape(_1) } }]
        options.empty? ? {} : { "RUTILE_OPTS" => words.map(&:b).join(" ") }
      end

      private

      def run_program(options, program)
        return help if options.include?("--help") || program.first == "-h"
        return version if options.include?("--version")

        check(options, program)
        # A new process, so that the program is the main script in every way.
        exec environment(options), *RUBY, *program
      end

      def run_doctor(options, rest)
        raise UsageError, "doctor takes only options" unless rest.empty?

        ENV.update(environment(options))
        Doctor.run
      end

      def help
        puts USAGE, "", "Runs a Ruby program with Rutile. These options add to those in RUTILE_OPTS:"
        puts Rutile.send(:help)
        puts "      --help                  Print this text", "      --version               Print the version"
        0
      end

      def version
        puts "rutile #{VERSION}"
        0
      end
    end
  end
end
