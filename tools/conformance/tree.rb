# frozen_string_literal: true

require "fileutils"

module Conformance
  # A temporary copy of CRuby's tests, which write beside themselves.
  module Tree
    # Those that lean hardest on the functions that Rutile replaces.
    LIBRARIES = %w[date erb json objspace psych stringio strscan].freeze
    COPIED = (%w[bootstraptest spec/mspec spec/ruby test/.excludes test/lib test/ruby test/runner.rb] +
              %w[tool/lib tool/test] + LIBRARIES.map { "test/#{_1}" }).freeze

    # Empty stand-ins let test_call.rb, test_keyword.rb and others load. The few tests that do call these extensions
    # then fail in the interpreter, and so are skipped.
    STAND_INS = %w[file iter rb_call_super_kw].freeze

    def self.problem_with(source)
      missing = COPIED.find { !File.exist?("#{source}/#{_1}") }
      "#{source} is not CRuby's whole source: it has no #{missing}" if missing
    end

    # Returns the copy's path.
    def self.copy(source, directory)
      tree = File.realpath(directory)
      COPIED.each do |path|
        FileUtils.mkdir_p(File.dirname("#{tree}/#{path}"))
        FileUtils.cp_r("#{source}/#{path}", "#{tree}/#{path}", preserve: true)
      end
      FileUtils.mkdir_p("#{tree}/stand_ins/-test-")
      FileUtils.touch(STAND_INS.map { "#{tree}/stand_ins/-test-/#{_1}.rb" })
      FileUtils.cp("#{__dir__}/reporter.rb", tree)
      tree
    end
  end
end
