# frozen_string_literal: true

# A short session of IRB that is read from standard input, without the user's configuration.

require_relative "../harness/perturbation"

$stdin.reopen(File.join(__dir__, "inputs/session.txt"))
ARGV.replace(%w[-f])
load Gem.activate_bin_path("irb", "irb")
