# frozen_string_literal: true

module Harness
  # What an iteration is measured by. An emulator's time says little, so there each instruction counts as a nanosecond.
  module Clock
    # tools/arm64/count.c is the other end.
    COUNT = Dir["/proc/self/fd/*"].find { File.symlink?(_1) && File.readlink(_1).start_with?("/memfd:instructions") }

    def self.nanoseconds
      return Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond) unless COUNT

      Process.ppid
      File.binread(COUNT).unpack1("Q")
    end
  end
end
