# frozen_string_literal: true

module Harness
  # Runs a ruby-bench benchmark on whatever gem versions GEM_HOME has, and installs nothing.
  module Gemfile
    UNDECLARED = %w[logger ostruct].freeze # older gems take these for standard library

    class << self
      # Gives Bundler a copy of ./Gemfile without its pins, its git sources or the gems that are not installed.
      def setup(command)
        %w[rubygems bundler tmpdir].each { |library| require library }
        scratch = Dir.mktmpdir("rutile-bench")
        Harness.at_own_exit { FileUtils.rm_rf(scratch) }

        ENV["BUNDLE_GEMFILE"] = File.join(scratch, "Gemfile")
        File.write(File.join(scratch, "Gemfile"), unpinned_gemfile)
        # Keeps railsbench's database out of the checkout, and apart from the other engines'.
        ENV["DATABASE_URL"] = "sqlite3:#{scratch}/db.sqlite3"
        Bundler.ui.silence { Bundler.setup }
        prepare(command) if command
      end

      private

      # Runs on this Ruby, but without the engine's RUBYOPT, whose paths may be relative to a directory we have left.
      def prepare(command)
        path = [File.dirname(RbConfig.ruby), ENV.fetch("PATH", nil)].compact.join(File::PATH_SEPARATOR)
        system({ "PATH" => path, "RUBYOPT" => "-rbundler/setup" }, command, out: :err, exception: true)
      end

      def unpinned_gemfile
        installed = Gem::Specification.stubs.map(&:name)
        present, missing = dependencies.partition { |gem| installed.include?(gem.name) }
        warn "harness: going without gems that GEM_HOME lacks: #{missing.map(&:name).join(", ")}" if missing.any?

        undeclared = (UNDECLARED - present.map(&:name)).map { |name| "gem #{name.inspect}, require: false" }
        (present.map { |gem| declaration(gem) } + undeclared).join("\n")
      end

      def dependencies
        gemfile = Bundler::Dsl.new
        gemfile.eval_gemfile(File.expand_path("Gemfile"))
        gemfile.dependencies.select { |gem| gem.should_include? && gem.groups.include?(:default) }
      end

      def declaration(gem) = "gem #{gem.name.inspect}#{", require: #{gem.autorequire}" if gem.autorequire}"
    end
  end
end
