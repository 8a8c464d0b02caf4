# frozen_string_literal: true

# RuboCop, with its default cops, on three of our benchmarks. They offend some of those, so there is a report to write.

require_relative "../harness/perturbation"

Dir.chdir(File.dirname(__dir__))
ARGV.replace(%w[--cache false --no-parallel --config cold/inputs/rubocop.yml --fail-level fatal])
ARGV.push("checkout.rb", "flock.rb", "sales_report.rb")
load Gem.activate_bin_path("rubocop", "rubocop")
