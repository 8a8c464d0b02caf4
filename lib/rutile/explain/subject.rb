# frozen_string_literal: true

module Rutile
  module Explain
    # What a page is about. A whole run has a `status`, and a window has words for its `span`.
    class Subject
      # One of Ruby's own flags whose value is the next word.
      VALUED_FLAG = /\A(-[acdlnpsSvwy]*[CEIrX]|--(enable|disable|(internal-|external-)?encoding|backtrace-limit))\z/

      attr_reader :name, :heading, :status, :span

      # The script and its arguments, without Ruby's own flags. For code on the command line, the script is `-e`.
      def self.script_in(words)
        first = words.first&.b
        return words if !first&.start_with?("-") || first.match?(/\A-([acdlnpsSvwy]*e|\z)/)
        return words.drop(1) if first == "--"

        script_in(words.drop(first.match?(VALUED_FLAG) ? 2 : 1))
      end

      def initialize(words, status: nil, span: nil)
        @name = words.first || "ruby"
        @heading = words.map(&:b).join(" ")[0, 200]
        @status = status
        @span = span
      end
    end
  end
end
