# frozen_string_literal: true

# Checks the Ruby source under the current directory against sig/, for `cargo xtask lint`.
#
# TypeProf objects to some sound code: it seldom narrows `nil` away, for one. accepted.yml lists those objections by the
# text of their line, so a line that changes is looked at again. With `--accept`, the list is written anew.

require "yaml"
require_relative "checker"

# The witnesses are bytecode to be looked at, most of which could not run.
sources = Dir["{lib,ext,benchmarks/harness}/**/*.rb"] - ["lib/rutile/witnesses.rb"]
signatures = Dir["sig/**/*.rbs"] - Dir["sig/tools/*.rbs"]
list = "tools/typecheck/accepted.yml"

findings = Typecheck::Checker.new.check(signatures, sources)
if ARGV == ["--accept"]
  by_code = ->(some) { some.group_by(&:code).transform_values { |same| same.map(&:message).uniq } }
  File.write(list, YAML.dump(findings.group_by(&:path).transform_values(&by_code), line_width: -1))
  exit
end
abort "usage: ruby tools/typecheck/main.rb [--accept]" unless ARGV.empty?

accepted = YAML.load_file(list).flat_map do |path, lines|
  lines.flat_map { |code, messages| messages.map { |message| [path, code, message] } }
end
key = ->(finding) { [finding.path, finding.code, finding.message] }
fresh = findings.reject { |finding| accepted.include?(key.call(finding)) }
stale = accepted - findings.map(&key)

fresh.each { |finding| puts "#{finding.path}:#{finding.line}: #{finding.message}", "    #{finding.code}" }
stale.each { |path, code, message| puts "#{path}: no longer found: #{message}", "    #{code}" }
unless fresh.empty? && stale.empty?
  $stdout.flush
  abort "Mend the code or sig/. Where TypeProf is wrong, or no longer objects: ruby tools/typecheck/main.rb --accept"
end
