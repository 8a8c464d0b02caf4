# frozen_string_literal: true

module Conformance
  # Reads what a suite's driver wrote. Each reader returns a Hash from a test's name to "pass", "running", "omitted" or
  # a failure message, and whether the driver reached its end.
  module Results
    BOOTSTRAP_END = %r{^(PASS all \d+ tests|FAIL \d+/\d+ tests failed|No tests, no problem)$}

    class << self
      def from_bootstrap(output)
        tests = output.scan(/^#(\d+) \S+\.rb:(\d+) ([.FE](?= \d|$)|\z)/).to_h do |id, line, mark|
          result = { "." => "pass", "" => "running" }.fetch(mark) do
            "failed: #{output[/^##{id} \S+: .*?#=> ([^\n]{,200})/m, 1]}"
          end
          ["line #{line} (##{id})", result.dup.force_encoding("UTF-8").scrub]
        end
        [tests, output.match?(BOOTSTRAP_END)]
      end

      # For the lines of reporter.rb. Names lose what varies between runs: the tree's path, and addresses.
      def from_events(log, tree)
        events = log.scan(/^(\w+) "(.*)"$/).map do |event, text|
          [event, text.gsub(tree, "").gsub(/0x\h{8,}/, "0x").gsub('\#', "#")]
        end
        seen = Hash.new(0)
        tests = events.slice_before { |event, _| event == "start" }.filter_map do |(first, name), *rest|
          [(seen[name] += 1) > 1 ? "#{name} (#{seen[name]})" : name, fate(rest)] if first == "start"
        end
        [tests.to_h, log.match?(/^done /)]
      end

      private

      def fate(events)
        stop = events.index { |event, _| event == "stop" } or return "running"
        own = events.first(stop).to_h
        return "failed: #{own["fail"][0, 200].gsub('\"', '"')}" if own.key?("fail")

        own.key?("pass") ? "pass" : "omitted"
      end
    end
  end
end
