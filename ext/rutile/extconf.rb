# frozen_string_literal: true

# Neither mkmf nor RubyGems' Cargo builder: both need the C compiler that built Ruby, even where nothing is built.

require "rubygems/ext"

require_relative "build"

$stdout.sync = true
problem = Rutile::Build.run
abort "Rutile's native library could not be built: #{problem}" if problem

# The RubyGems of older Rubies insists on running make.
File.write("Makefile", "all install clean:\n") unless defined?(Gem::Ext::Builder::NoMakefileError)
