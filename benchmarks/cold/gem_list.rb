# frozen_string_literal: true

# `gem list`, without the user's configuration. Its work depends on how many gems are installed.

require_relative "../harness/perturbation"
require "rubygems/gem_runner"

Gem::GemRunner.new.run(%w[list --norc])
