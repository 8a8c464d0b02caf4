# frozen_string_literal: true

require "typeprof"

module Typecheck
  # One thing that TypeProf objects to. `code` is the source that it points at.
  Finding = Struct.new(:path, :line, :code, :message)

  # TypeProf as a library, because its command knows no standard library and succeeds whatever it finds.
  class Checker < TypeProf::Core::Service
    LIBRARIES = %w[erb json objspace optparse tmpdir uri zlib].freeze
    # TypeProf takes `[*item]` for a call of `to_a`, and an element type that it has not inferred for a wrong one.
    MISREADINGS = [/\Aundefined method: (String|Integer)#to_a\z/, /; actual: (\[\]|(Array|Hash)\[untyped.*)\z/].freeze

    def initialize = super({})

    def load_rbs_declarations(_collection)
      loader = RBS::EnvironmentLoader.new
      LIBRARIES.each { |library| loader.add(library:) }
      RBS::Environment.from_loader(loader)
    end

    def check(signatures, sources)
      (signatures + sources).each { |path| update_file(path, nil) || abort("TypeProf cannot parse #{path}") }
      sources.flat_map { |path| findings_in(path) }.uniq
    end

    private

    def findings_in(path)
      lines = File.readlines(path, encoding: Encoding::UTF_8)
      findings = []
      diagnostics(path) do |diagnostic|
        next if MISREADINGS.any? { |pattern| pattern.match?(diagnostic.msg) }

        line = diagnostic.code_range.first.lineno
        findings << Finding.new(path, line, lines.fetch(line - 1).strip, diagnostic.msg)
      end
      findings.sort_by { |finding| [finding.line, finding.message] }
    end
  end
end
