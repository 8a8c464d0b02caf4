# frozen_string_literal: true

# Writes the precompiled gem, for `cargo xtask package`. The arguments are the platform, a folder that has the native
# libraries as `lib/` does, and a folder for the gem.

require "fileutils"
require "rubygems/package"
require "tmpdir"

ROOT = File.expand_path("..", __dir__)

platform = ARGV.shift
libraries, destination = ARGV.map { |path| File.expand_path(path) }

spec = Gem::Specification.load(File.join(ROOT, "rutile.gemspec"))
spec.platform = platform
spec.extensions = []
sources = spec.files.grep_v(%r{\A(\.cargo/|Cargo\.|crates/|ext/)}).to_h { |file| [file, File.join(ROOT, file)] }
Dir.glob("**/*.so", base: libraries) { |file| sources["lib/#{file}"] = File.join(libraries, file) }
spec.files = sources.keys

gem = File.join(destination, spec.file_name)
FileUtils.mkdir_p(destination)
Dir.mktmpdir do |stage|
  Dir.chdir(stage) do
    sources.each do |file, source|
      FileUtils.mkdir_p(File.dirname(file))
      FileUtils.cp(source, file)
    end
    Gem::Package.build(spec, false, false, gem)
  end
end
