# frozen_string_literal: true

module Harness
  # The benchmark's end of the socket to `cargo xtask bench`; xtask/src/bench/worker.rs is the other.
  #
  # The benchmark says "ready" once it has loaded. From then on the driver sends a word on a line, and the reply is
  # that word and a value:
  #
  #   run           the nanoseconds that one iteration took
  #   iseqs         how many instruction sequences are live
  #   collections   how many minor and major collections there have been, and their nanoseconds
  #   stop          the Report as JSON, once the rest of the script has run
  class Turns
    # The socket arrives as standard input, and moves to a descriptor that the benchmark and its children never see.
    def self.connect
      return unless ENV.delete("RUTILE_BENCH_TURNS")

      socket = IO.for_fd($stdin.fileno, "r+", autoclose: false).dup
      $stdin.reopen(File::NULL)
      new(socket)
    end

    def initialize(socket)
      @socket = socket
      @socket.sync = true
      @stopped = false
      # Registered before any hook of the benchmark's, so it runs after them.
      Harness.at_own_exit { @socket.write("stop #{Report.json}\n") if @stopped }
    end

    # Answers the driver until it says "stop". The block runs one iteration and returns its nanoseconds.
    def serve
      raise "a benchmark may call run_benchmark only once" if @stopped

      @socket.write("ready\n")
      until @stopped
        case @socket.gets(chomp: true)
        when "run" then @socket.write("run #{yield}\n")
        when "iseqs" then @socket.write("iseqs #{live_iseqs}\n")
        when "collections" then @socket.write("collections #{collections.join(" ")}\n")
        when "stop" then @stopped = true
        else abort "the benchmark driver has gone"
        end
      end
    end

    private

    def collections = [GC.stat(:minor_gc_count), GC.stat(:major_gc_count), GC.total_time]

    def live_iseqs
      require "objspace"
      ObjectSpace.count_imemo_objects.fetch(:imemo_iseq)
    end
  end
end
