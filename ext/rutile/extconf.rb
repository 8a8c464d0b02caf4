# frozen_string_literal: true

# Neither mkmf nor RubyGems' Cargo builder: both need the C compiler that built Ruby, and fail the install without it.

require "rubygems/ext"

require_relative "build"

Rutile::Build.run

# The RubyGems of older Rubies insists on running make.
File.write("Makefile", "all install clean:\n") unless defined?(Gem::Ext::Builder::NoMakefileError)
