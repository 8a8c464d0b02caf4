# frozen_string_literal: true

require "tmpdir"
require_relative "explain/page"
require_relative "explain/recording"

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
        options, program = CLI.split(words)
        return help if options.include?("--help") || program.first == "-h"

        outputs, options = options.partition { |option| option.b.match?(/\A--output(=|\z)/) }
        CLI.check(options, program)
        output = output_for(program.first, outputs.last || "--output=#{OUTPUT}")
        end_as(Dir.mktmpdir("rutile-explain") { |scratch| explain(options, program, "#{scratch}/recording", output) })
      end

      private

      def help
        puts HELP
        0
      end

      # Found out now, and not after a long run.
      def output_for(script, option)
        path = option.partition("=").last
        raise CLI::UsageError, "--output needs a file, as in --output=page.html" if path.empty?

        obstacle = File.identical?(path, script) ? "that is the program" : obstacle_at(path)
        obstacle ? raise(CLI::UsageError, "cannot write the page to #{path.inspect}: #{obstacle}") : path
      end

      def obstacle_at(path)
        return "that is a folder" if File.directory?(path)
        return "its folder does not exist" unless File.directory?(File.dirname(path))

        "permission is denied" unless File.writable?(File.exist?(path) ? path : File.dirname(path))
      end

      def explain(options, program, recording, output)
        env = CLI.environment([*options, "--stats=quiet", "--record=#{CLI.escape(recording)}"])
        wait_for(spawn(env, *CLI::RUBY, *program)).tap do |status|
          next warn("rutile: there is no page, because nothing ran with Rutile") unless File.exist?(recording)

          File.binwrite(output, Page.new(Recording.read(recording), program, status).html)
          warn "rutile: wrote #{output}"
        rescue StandardError => e
          warn "rutile: cannot write the page: #{e.message}"
        end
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
