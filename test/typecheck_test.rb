# frozen_string_literal: true

require "fileutils"
require "test_helper"

class TypecheckTest < RutileTest
  # In which file some code is replaced, by what, and what must be said of it.
  PLANTED = [
    ["lib/rutile/doctor.rb", "problem ? 1 : 0", 'problem ? "1" : "0"', "expected: Integer; actual: String"],
    ["lib/rutile/cli.rb", " Doctor.run", " Doctor.runn", "undefined method: singleton(Rutile::Doctor)#runn"],
    ["lib/rutile/bisect/command.rb", 'Options.escape(file("only"))', "Options.escape(1)", "wrong type of arguments"]
  ].freeze

  def test_planted_errors_are_found_and_nothing_else
    has_checker = Gem::Specification.find_all_by_name("typeprof", ">= 0.31").any?
    skip "it needs the TypeProf that comes with Ruby 4.0" unless has_checker

    Dir.mktmpdir do |dir|
      copy_sources(dir)
      PLANTED.each { |path, old, new| File.write("#{dir}/#{path}", File.read("#{dir}/#{path}").sub(old, new)) }
      run = ruby("tools/typecheck/main.rb", gems: true, chdir: dir)
      assert_equal 1, run.status.exitstatus
      assert_equal PLANTED.map { _1.values_at(0, 3) }.sort, run.out.scan(/^(\S+?):(?:\d+:)? (.*)/).sort, run.err
    end
  end

  private

  # The Ruby that has that gem, which under an emulator is not the one under test.
  def executable = File.readlink("/proc/self/exe")

  def copy_sources(dir)
    Dir.glob("{lib,ext,sig,benchmarks/harness,tools/typecheck}/**/*.{rb,rbs,yml}", base: ROOT) do |path|
      FileUtils.mkdir_p(File.dirname("#{dir}/#{path}"))
      FileUtils.cp("#{ROOT}/#{path}", "#{dir}/#{path}")
    end
  end
end
