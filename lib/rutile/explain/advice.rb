# frozen_string_literal: true

require_relative "remedies"

module Rutile
  module Explain
    # What is slow about one line, and what its author could do. Backticks mark code.
    class Advice
      Tip = Struct.new(:fact, :remedy)

      FACTS = { "slow_call" => "A call here took the VM's slow path", "exit" => "Code left for the interpreter here",
                "deopt" => "Optimized code gave up here", "invalidation" => "This line threw code away" }.freeze
      # Fewer than these cost nothing. Some exits are how tier 2 learns.
      NOTABLE = { "slow_call" => 10_000, "exit" => 1000, "deopt" => 500, "invalidation" => 20,
                  "singleton" => 200 }.freeze
      # The share of a line's time that makes something a cause of it.
      CAUSE = 0.2

      def self.number(count) = count.to_s.gsub(/(?<=\d)(?=(\d{3})+\z)/, ",")

      def self.notable?(finding) = finding.times >= NOTABLE.fetch(finding.kind) && finding.reason != "interrupt"

      def initialize(spot, singletons)
        @spot = spot
        @singletons = singletons
      end

      def tips
        singleton = @singletons.tip(@spot)
        others = findings(@spot.findings.reject { singleton && @singletons.explains?(_1) })
        # The rest would be symptoms.
        return [singleton, *others] if singleton && @singletons.sole_cause?(@spot)

        found = [*c_method, *library, *collector, *[singleton].compact, *others, *shapes]
        found.empty? ? [plain] : found
      end

      private

      def share(time) = "#{(100.0 * time / @spot.total).round}% of this line's time"

      def cause?(time) = time.to_i.positive? && time >= CAUSE * @spot.total

      def remedy(name) = Remedies.for_method(name)

      def c_method
        name, time = @spot.callees.max_by(&:last)
        return [] unless cause?(time)

        [Tip.new("#{share(time)} is in `#{name}`, which is written in C.",
                 remedy(name) || "Rutile cannot speed that up. Call it less, or on less data, or keep its result.")]
      end

      def library
        return [] unless cause?(time = @spot.libraries.values.sum)

        body, most = @spot.libraries.max_by(&:last)
        fact = "#{share(time)} is in a gem or in Ruby's library"
        usual = @spot.body.label == "<top (required)>" ? Remedies::LOADING : "Call it less often, or keep its result."
        return [Tip.new("#{fact}, spread over many methods.", usual)] unless cause?(most)

        [Tip.new("#{fact}, most of all in `#{body.title}`.", remedy(body.title) || usual)]
      end

      def collector
        return [] unless cause?(time = @spot.times[:gc])

        [Tip.new("#{share(time)} is garbage collection, which its allocations set off.",
                 "Make fewer objects here: reuse them, or move them out of the loop.")]
      end

      def findings(all)
        all.select { Advice.notable?(_1) }.map do |finding|
          Tip.new("#{FACTS.fetch(finding.kind)} #{Advice.number(finding.times)} times: #{finding.words}.",
                  Remedies.for_finding(finding))
        end
      end

      def shapes
        return [] if @spot.sites.values.none? { |site| site.shapes > 3 }

        [Tip.new("The objects here have many different layouts of instance variables.",
                 "Set every instance variable in `initialize`, in one order.")]
      end

      # Compiled code calls some core methods without a frame, so no sample names them.
      def routine
        names = @spot.sites.values.map { |site| "#{site.types.dig(0, 0)}##{site.name.scrub}" }
        if (name = names.find { remedy(_1) })
          Tip.new("The time is in the VM's own routines, probably in `#{name}`.", remedy(name))
        else
          Tip.new("The time is in the VM's own routines, such as those for Strings, Arrays and Hashes.",
                  "Build fewer of them here, or run this line less often.")
        end
      end

      def plain
        if @spot.body.codes.empty?
          Tip.new("The interpreter ran this line: its method was not compiled.", "Move a long loop into a method.")
        elsif @spot.times.max_by(&:last)&.first == :vm
          routine
        else
          Tip.new("This line runs as machine code, with no slow path.", "Only running it less often would help.")
        end
      end
    end
  end
end
