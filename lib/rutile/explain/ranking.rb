# frozen_string_literal: true

module Rutile
  module Explain
    # Which lines and methods a page shows, and in what order. What the user can change comes first.
    class Ranking
      MOST_ADVICE = 8
      MOST_METHODS = 30
      # This many places are kept for gems and Ruby's library, if they took time.
      LIBRARY_METHODS = 10
      # The share of the time that earns a line advice.
      WORTH_ADVICE = 0.03

      def initialize(recording)
        @recording = recording
      end

      def costly?(spot) = spot.total.positive? && spot.total >= WORTH_ADVICE * @recording.time

      def lines = @lines ||= changeable.partition { _1.body.own? }.flat_map { worst(_1) }.first(MOST_ADVICE)

      def bodies
        @bodies ||= begin
          ranked = active.sort_by { [-_1.total, -_1.regions.size, -_1.codes.size] }
          timed, idle = ranked.partition { _1.total.positive? }
          (own_first(timed) + idle.partition(&:own?).flatten).first(MOST_METHODS) | lines.map(&:body)
        end
      end

      private

      # The lines that cost the most, then those that often went wrong.
      def worst(spots)
        spots = spots.sort_by { [-_1.total, -_1.findings.sum(&:times)] }
        costly = spots.take_while { costly?(_1) }.first(MOST_ADVICE - 2)
        costly | spots.select { |spot| spot.findings.any? { Advice.notable?(_1) } }
      end

      # Nobody can change a core method's lines, and their time counts towards its caller's.
      def changeable = @recording.bodies.reject { _1.path.start_with?("<internal:") }.flat_map { _1.spots.values }

      # Code from before a window says nothing of what ran in it.
      def active = @recording.bodies.select { |body| body.total.positive? || body.codes.any?(&:fresh?) }

      def own_first(bodies)
        own, others = bodies.partition(&:own?)
        own.first(MOST_METHODS - [others.size, LIBRARY_METHODS].min) + others
      end
    end
  end
end
