# frozen_string_literal: true

require "socket"
require_relative "requests"

module Soak
  # A worker's end of the socket to `cargo xtask soak`; xtask/src/soak/server.rs is the other. On each connection the
  # driver sends the name of a public method below, and gets its result as JSON.
  class Control
    COMMANDS = %w[script status redefine compact trace stale crash leak].freeze
    TRACED = %i[line call return c_call c_return b_call raise].freeze

    def initialize(index)
      @server = UNIXServer.new("\0rutile-soak-#{Process.ppid}-#{index}")
      @inherited_blocks = jit_stats.fetch(:compiled_block_count, 0)
      @leaked = []
    end

    def listen
      thread = Thread.new { loop { answer(@server.accept) } }
      thread.abort_on_exception = true
    end

    def script = { editions: Edition::COUNT, requests: Requests.all }

    def status
      blocks = jit_stats.fetch(:compiled_block_count, 0) - @inherited_blocks
      { pid: Process.pid, engine:, blocks:, stats: jit_stats, gc: GC.stat, pools: GC.stat_heap }
    end

    def redefine = Edition.switch_to(next_edition)
    def compact = GC.compact && GC.stat(:compact_count)

    # Listens until other threads have served a few requests.
    def trace
      served = 0
      tracer = TracePoint.new(*TRACED) { |at| served += 1 if at.event == :return && at.defined_class == Edition }
      tracer.enable(target_thread: nil) { sleep 0.01 until served >= 3 }
      served
    end

    # The faults of --plant.
    def stale = Edition.number = next_edition
    def crash = Process.kill(:SEGV, Process.pid)
    def leak = @leaked.push("x" * 2_000_000).size

    private

    def answer(socket)
      command = socket.gets(chomp: true)
      socket.puts(public_send(command).to_json) if COMMANDS.include?(command)
    ensure
      socket.close
    end

    def next_edition = (Edition.number + 1) % Edition::COUNT

    def engine
      return "rutile" if defined?(Rutile) && Rutile.enabled?

      RubyVM::YJIT.enabled? ? "yjit" : "interpreter"
    end

    def jit_stats = (engine == "rutile" ? Rutile.stats : RubyVM::YJIT.runtime_stats) || {}
  end
end
