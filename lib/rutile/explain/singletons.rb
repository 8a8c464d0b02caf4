# frozen_string_literal: true

module Rutile
  module Explain
    # Advice for the lines that give objects singleton classes, and for those that pay by calling such objects.
    class Singletons
      COST = "Making one is slow, and each call on such an object is looked up afresh, since no cache or compiled " \
             "code knows its class."
      SUBJECTS = { open_struct: "`OpenStruct`", library: "A library that this line calls" }.freeze
      REMEDIES = {
        open_struct: "Use a `Struct`, a `Data` or a Hash in place of `OpenStruct`.",
        extend: "In place of `extend`, `include` the module in the class or in one subclass, or wrap the object.",
        library: "Call it less often, or keep its result.",
        other: "Define the methods once, in a class or in a module that it includes."
      }.freeze
      # The core methods that make one, or fill it.
      MAKERS = /#(extend|define_singleton_method|singleton_class|define_method|include|prepend|instance_eval)\z/
      # In nanoseconds. A line that takes longer for each that it makes has other causes too.
      DEAREST = 200_000
      # The reasons for a slow call that a receiver's singleton class can be behind.
      SYMPTOMS = %w[Other ManyReceivers].freeze

      def initialize(recording)
        spots = recording.bodies.flat_map { _1.spots.values }
        @busiest = spots.select { made_at(_1) }.max_by { made_at(_1).times }
      end

      # Nil if singleton classes are not the cause.
      def tip(spot)
        if (finding = made_at(spot))
          fact = "#{SUBJECTS.fetch(maker(spot), "This line")} gave #{Advice.number(finding.times)} objects"
          Advice::Tip.new("#{fact} a singleton class each. #{COST}", remedy(spot))
        elsif @busiest && pays?(spot)
          Advice::Tip.new("A call here is looked up afresh each time, probably because its receivers have singleton " \
                          "classes. Line #{@busiest.line} of `#{File.basename(@busiest.body.path).scrub}` makes " \
                          "the most of those.", remedy(@busiest))
        end
      end

      # Whether they are all that is slow about a line that has a `tip`.
      def sole_cause?(spot)
        callee, time = spot.callees.max_by(&:last)
        is_in_other_callee = time.to_i > spot.total / 2 && !MAKERS.match?(callee.to_s.scrub)
        finding = made_at(spot)
        !is_in_other_callee && (finding.nil? || spot.total <= finding.times * DEAREST)
      end

      # Whether `tip` accounts for this finding.
      def explains?(finding) = %w[singleton invalidation].include?(finding.kind) || SYMPTOMS.include?(finding.reason)

      private

      def made_at(spot) = spot.findings.find { _1.kind == "singleton" && Advice.notable?(_1) }

      def pays?(spot)
        is_slow = spot.findings.any? { SYMPTOMS.include?(_1.reason) && Advice.notable?(_1) } ||
                  spot.times[:vm] > spot.total / 2
        is_slow && spot.sites.values.any?(&:open)
      end

      def open_struct?(spot) = [spot.body, *spot.libraries.keys].any? { _1.path.end_with?("/ostruct.rb") }

      def extend?(spot) = spot.callees.key?("Kernel#extend") || spot.sites.values.any? { _1.name == "extend" }

      def maker(spot)
        return :open_struct if open_struct?(spot)
        return :extend if extend?(spot)

        spot.libraries.values.sum > spot.total / 2 ? :library : :other
      end

      def remedy(spot) = REMEDIES.fetch(maker(spot))
    end
  end
end
