# frozen_string_literal: true

# The Ruby end of `cargo xtask conformance`, which passes its settings as one JSON argument. Runs CRuby's tests in the
# interpreter and with Rutile, and prints those that pass only in the interpreter.

require "json"
require "tmpdir"
require_relative "comparison"
require_relative "suite"
require_relative "tree"

def give_up(message)
  warn "conformance: #{message}"
  exit 2
end

# Trapping also keeps tests from inheriting signals that the caller ignores.
%w[INT TERM HUP QUIT].each { |signal| trap(signal) { exit 128 + Signal.list[signal] } }
$stdout.sync = true

settings = JSON.parse(ARGV.fetch(0), symbolize_names: true)
source, names, globs = settings.values_at(:source, :suites, :globs)
problem = Conformance::Tree.problem_with(source)
give_up problem if problem

suites = Conformance::SUITES.select { names.empty? || names.include?(_1.name) }
work = suites.to_h { [_1, _1.files(source, globs)] }.reject { |_, files| files.empty? }
give_up "no file that may run matches #{globs.join(" or ")} in #{suites.map(&:name).join(", ")}" if work.empty?

totals = Dir.mktmpdir("conformance") do |directory|
  comparison = Conformance::Comparison.new(Conformance::Tree.copy(source, directory), settings)
  work.to_h { |suite, files| [suite.name, comparison.check(suite, files)] }
end
totals.each { |name, (passed, failed, skipped)| puts "#{name}: #{passed} passed, #{failed} failed, #{skipped} skipped" }
exit 1 if totals.values.any? { |_, failed| failed.positive? }
totals.each { |name, (passed)| give_up "no #{name} test passes even in the interpreter" if passed.zero? }
