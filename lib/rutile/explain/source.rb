# frozen_string_literal: true

module Rutile
  module Explain
    # The program's files, and what to say beside their lines.
    class Source
      Note = Struct.new(:kind, :label, :text)

      MOST_BYTES = 8 << 20
      MOST_LINES = 60
      MOST_COLUMNS = 240
      MOST_NOTES = 8
      LABELS = { "slow_call" => "slow call", "exit" => "exit", "deopt" => "deopt",
                 "invalidation" => "invalidates", "singleton" => "singleton class" }.freeze

      def initialize
        @files = {}
      end

      # `nil` where there is no file to read, as for `eval`, Ruby's own methods and C extensions.
      def line(path, number)
        lines = (@files[path] ||= read(path))
        lines[number - 1]&.dup&.force_encoding("UTF-8")&.scrub&.slice(0, MOST_COLUMNS) if number.positive?
      end

      # The numbers of the lines to show of a body. Of a long one, those around its costliest.
      def numbers(body)
        first, last = [body.line, *body.spots.keys].map { [_1, 1].max }.minmax
        return (first..last).to_a if last - first < MOST_LINES

        costliest = body.spots.values.max_by(MOST_LINES / 4) { |spot| [spot.total, spot.findings.size] }
        [first, *costliest.flat_map { |spot| [*(spot.line - 1)..(spot.line + 1)] }].uniq.sort
      end

      def notes(spot)
        [*findings(spot), *callees(spot), *inlined(spot), *types(spot)].uniq.first(MOST_NOTES)
      end

      private

      def read(path)
        is_source = File.file?(path) && !path.end_with?(".so")
        is_source ? File.binread(path, MOST_BYTES).to_s.lines(chomp: true) : []
      rescue SystemCallError, ArgumentError
        []
      end

      def findings(spot)
        spot.findings.map do |finding|
          label = "#{LABELS.fetch(finding.kind)} ×#{Advice.number(finding.times)}"
          Note.new(Advice.notable?(finding) ? :bad : :minor, label, finding.words)
        end
      end

      def callees(spot)
        costly = spot.callees.select { |_, time| time * 10 >= spot.total }
        costly.max_by(2, &:last).map { |name, _| Note.new(:c, "in C", name) }
      end

      def inlined(spot)
        bodies, iterators = spot.inlined.uniq.partition { _1.is_a?(Body) }
        calls = spot.sites.values.select(&:inlined).map(&:name) - bodies.map(&:label)
        names = [*bodies.map(&:title), *iterators, *calls].uniq
        names.empty? ? [] : [Note.new(:inlined, "inlined", names.first(12).join(", "))]
      end

      def types(spot)
        spot.sites.values.filter_map do |site|
          seen = site.types.map { |names| names.join(" | ") }
          seen << "#{site.shapes} layouts" if site.shapes > 1
          next if seen.empty?

          Note.new(site.many ? :bad : :types, site.many ? "too many" : "assumes", "#{site.name} (#{seen.join(", ")})")
        end
      end
    end
  end
end
