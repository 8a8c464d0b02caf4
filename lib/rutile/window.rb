# frozen_string_literal: true

require "rbconfig"
require_relative "explain/output"

module Rutile
  # A spell in which this process is recorded, and which ends in the page of `rutile explain`.
  #
  # Another Ruby makes the page. So this process loads no library for it, and its threads do not wait meanwhile.
  class Window
    SECONDS = 10
    WRITER = [RbConfig.ruby, "--disable-gems", "-r", File.expand_path("explain", __dir__),
              "-e", "exit Rutile::Explain.write_window(*ARGV)", "--"].freeze
    WRITER_ENV = %w[RUBYOPT RUBYLIB RUTILE_OPTS].to_h { |name| [name, nil] }.freeze

    class << self
      # Returns nil, having said why, if this process cannot be recorded now.
      def open(output)
        path = File.expand_path(output || default_name)
        obstacle = Explain::Output.obstacle(path, $PROGRAM_NAME)
        raise ArgumentError, obstacle if obstacle

        window = new(path)
        problem = Rutile.enabled? ? window.start : "Rutile is not running"
        problem ? say("cannot record: #{problem}") : window
      end

      # Obeys `--explain-signal`, unless the program has a use for that signal.
      def open_on(signal, options)
        seconds = Options.value(options, "--explain-seconds")&.to_f || SECONDS
        folder = Options.unescape(Options.value(options, "--explain-dir") || ".")
        before = Signal.trap(signal) { answer(seconds, folder) }
        return if %w[DEFAULT SYSTEM_DEFAULT].include?(before)

        Signal.trap(signal, before)
        say "--explain-signal is ignored, because the program handles or ignores #{signal} itself"
      end

      def say(text)
        $stderr.write("rutile: ".b + text.b << "\n")
        nil
      rescue IOError, SystemCallError
        nil
      end

      private

      def default_name = "rutile-explain-#{Process.pid}-#{Time.now.strftime("%Y%m%d-%H%M%S")}.html"

      # An exception here would be raised in the program's main thread.
      def answer(seconds, folder)
        window = self.open(File.join(folder, default_name)) or return
        say "recording process #{Process.pid} for #{format("%g", seconds)} s"
        window.close_after(seconds)
      rescue StandardError => e
        say "cannot record: #{e.message}"
      end
    end

    def initialize(output)
      @output = output
      @process = Process.pid
      @recording = File.join(File.dirname(output), ".rutile-#{@process}-#{Random.urandom(4).unpack1("H*")}")
    end

    # Returns the problem, if there is one.
    def start
      result = Native.open_window(Options.escape(@recording))
      @opened = Time.now
      result unless result == true
    end

    # Returns a Thread, whose value is the page's path or nil. If the process exits sooner, so does the window.
    def close_after(seconds)
      # The thread inherits the mask, so nothing can end it before it is ready to close.
      Thread.handle_interrupt(Object => :never) { Thread.new { wait_and_close(seconds) } }
    rescue ThreadError
      close
      raise
    end

    # A thread of its own leaves the caller's `$?` alone.
    def close_now = close_after(0).join

    private

    def wait_and_close(seconds)
      Thread.current.name = "rutile explain"
      begin
        Thread.handle_interrupt(Object => :immediate) { sleep seconds }
      ensure
        page = close
      end
      page
    end

    # A fork of the process that opened it has nothing to close.
    def close
      return unless @process == Process.pid

      Native.close_window
      span = "Process #{@process}, for #{(Time.now - @opened).round(1)} s from #{@opened.strftime("%F %T %Z")}"
      title = $PROGRAM_NAME.b.delete("\0")
      # In a group of its own, it outlasts a Ctrl-C.
      is_written = system(WRITER_ENV, *WRITER, @recording, @output, title, span, in: File::NULL, pgroup: true)
      is_written ? @output : give_up
    end

    def give_up
      File.delete(@recording)
      Window.say "cannot write the page, because #{RbConfig.ruby} did not run"
    rescue SystemCallError
      nil # The writer took the recording, and has said what went wrong.
    end
  end
  private_constant :Window
end
