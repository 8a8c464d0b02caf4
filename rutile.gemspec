# frozen_string_literal: true

require_relative "lib/rutile/version"

Gem::Specification.new do |spec|
  spec.name = "rutile"
  spec.version = Rutile::VERSION
  spec.summary = "A JIT compiler for stock CRuby 3.4 and 4.0"
  spec.authors = ["The Rutile authors"]
  spec.license = "MIT"

  # Older than it compiles for, so that one Gemfile serves every Ruby. On the others, Rutile declines to start.
  spec.required_ruby_version = ">= 3.2"

  spec.files = Dir.glob(
    %w[
      lib/**/*.{rb,erb,css} exe/* sig/rutile.rbs CHANGELOG.md LICENSE README.md
      docs/{arm64,diagnosing,installing,limits,options,rails,runtime,yjit}.md
      ext/rutile/*.rb .cargo/config.toml Cargo.{toml,lock} crates/*/{*.{toml,rs,ld},src/**/*.*}
    ],
    base: __dir__
  ).grep_v(%r{/tests/})
  spec.extensions = ["ext/rutile/extconf.rb"]
  spec.bindir = "exe"
  spec.executables = ["rutile"]
end
