# frozen_string_literal: true

module Harness
  # What a process says about itself after its benchmark.
  module Report
    class << self
      def json
        snapshot = facts # first, so that loading JSON is no part of them
        require "json"
        JSON.generate(snapshot)
      end

      private

      # A JIT's entry is nil if this process does not have it at all.
      def facts
        {
          peak_rss: Integer(File.read("/proc/self/status")[/^VmHWM:\s*(\d+)/, 1]) * 1024,
          ruby: RUBY_DESCRIPTION,
          yjit: (RubyVM::YJIT.enabled? if defined?(RubyVM::YJIT)),
          zjit: (RubyVM::ZJIT.enabled? if defined?(RubyVM::ZJIT)),
          rutile: (Rutile.enabled? if defined?(Rutile.enabled?)),
          rutile_stats: (Rutile.stats if defined?(Rutile.enabled?) && Rutile.enabled?)
        }
      end
    end
  end
end
