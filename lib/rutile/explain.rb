# frozen_string_literal: true

require "tmpdir"
require_relative "explain/output"
require_relative "explain/page"
require_relative "explain/recording"
require_relative "explain/subject"
require_relative "version"

module Rutile
  # `rutile explain`: runs a program, and writes a page on where its time went and why.
  module Explain
    OUTPUT = "rutile-explain.html"
    HELP = <<~TEXT.freeze
      Usage: rutile explain [--output=FILE] [options] app.rb [args]

      Runs the program, and writes a page on where its time went and why to FILE, or to #{OUTPUT}.
      The options are those of `rutile --help`.
    TEXT

    class << self
      # Ends as the program did.
      def run(words)
        options, program = CLI.split(words, [*Options::VALUED, "--output"])
        return help if options.include?("--help") || program.first == "-h"

        outputs, options = options.partition { |option| option.b.match?(/\A--output(=|\z)/) }
        CLI.check(options, program)
        output = output_for(Subject.script_in(program).first.to_s, outputs.last || "--output=#{OUTPUT}")
        end_as(Dir.mktmpdir("rutile-explain") { |scratch| explain(options, program, "#{scratch}/recording", output) })
      end

      # The work of the process that a Window starts as it closes. Returns whether there is a page.
      def write_window(recording, output, title, span)
        write(recording, output, Subject.new([title], span:))
      ensure
        File.delete(recording) if File.file?(recording)
      end

      private

      def help
        puts HELP
        0
      end

      def output_for(script, option)
        path = option.partition("=").last.force_encoding("UTF-8")
        raise CLI::UsageError, "--output needs a file, as in --output=page.html" if path.empty?

        obstacle = Output.obstacle(path, script)
        obstacle ? raise(CLI::UsageError, obstacle) : path
      end

      def explain(options, program, recording, output)
        env = CLI.environment([*options, "--stats=quiet", "--record=#{Options.escape(recording)}"])
        wait_for(spawn(env, *CLI::RUBY, *program)).tap do |status|
          next warn("rutile: there is no page, because nothing ran with Rutile") unless File.exist?(recording)

          write(recording, output, Subject.new(Subject.script_in(program), status:))
        end
      end

      # Returns whether it could.
      def write(recording, output, subject)
        File.binwrite(output, Page.new(Recording.read(recording), subject).html)
        warn "rutile: wrote #{output}"
        true
      rescue StandardError => e
        warn "rutile: cannot write the page: #{e.message}"
        false
      end

      # A terminal sends its signals to the program too. Others are passed on. Either way, the page is still written.
      def wait_for(pid)
        before = %w[INT QUIT].to_h { |name| [name, Signal.trap(name) { nil }] }
        %w[TERM HUP].each { |name| before[name] = Signal.trap(name) { Process.kill(name, pid) } }
        Process.wait2(pid).last
      ensure
        before.each { |name, handler| Signal.trap(name, handler) }
      end

      def end_as(status)
        return status.exitstatus unless status.signaled?

        # Ruby would report any other signal as a crash of its own.
        if %w[INT TERM HUP KILL].include?(name = Signal.signame(status.termsig))
          Signal.trap(name, "SYSTEM_DEFAULT") unless name == "KILL"
          Process.kill(name, Process.pid)
        end
        128 + status.termsig
      end
    end
  end
end
