# frozen_string_literal: true

require "rbconfig"
require_relative "exclusions"
require_relative "tree"

module Conformance
  # One of CRuby's suites: its files, and the arguments that make Ruby run one of them.
  Suite = Struct.new(:name, :pattern, :arguments) do
    def files(source, globs)
      all = Dir.glob(pattern, base: source).reject { matches?(EXCLUDED.keys, _1) }
      globs.empty? ? all : all.select { matches?(globs, _1) }
    end

    private

    def matches?(globs, file)
      globs.product([file, File.basename(file)]).any? { |glob, path| File.fnmatch?(glob, path, File::FNM_EXTGLOB) }
    end
  end

  # The exclusions of `make test-all`, and one test that would open an outside URL.
  UNIT_RUNNER = ["test/runner.rb", "--excludes-dir=test/.excludes", "-Istand_ins", "--seed=1", "--timeout-scale=3",
                 "--name=!/memory_leak|test_ensure_after_nomemoryerror/", "./reporter.rb"].freeze

  SUITES = [
    # The driver stays plain; it starts one tested process per assertion.
    Suite.new("bootstrap", "bootstraptest/test_*.rb",
              ["--disable=rubyopt", "bootstraptest/runner.rb", "--ruby=#{RbConfig.ruby} --disable-gems", "-v"]),
    Suite.new("spec", "spec/ruby/{language,core}/**/*_spec.rb",
              ["spec/mspec/bin/mspec-run", "-B", "spec/ruby/default.mspec", "-B", "./reporter.rb"]),
    Suite.new("unit", "test/ruby/test_*.rb", UNIT_RUNNER),
    Suite.new("library", "test/{#{Tree::LIBRARIES.join(",")}}/**/{test_*,*_test}.rb", UNIT_RUNNER)
  ].freeze
end
