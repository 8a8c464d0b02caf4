# frozen_string_literal: true

require "test_helper"

class SubcommandTest < RutileTest
  COMMAND = File.join(ROOT, "exe/rutile")

  def test_explain_runs_nothing_after_a_wrong_command_line
    { [] => "no program", %w[--turbo -e p(1)] => "--turbo", %w[--output=/no/such/page -e p(1)] => "cannot write" }
      .each do |words, cause|
        run = ruby(COMMAND, "explain", *words)
        assert_equal ["", 2], [run.out, run.status.exitstatus]
        assert_includes run.err, cause
      end
  end

  def test_only_the_first_word_names_a_subcommand
    Dir.mktmpdir do |dir|
      %w[explain bisect doctor].each do |name|
        File.write(File.join(dir, name), "print :script")
        [["./#{name}"], ["--", name], ["--sync", name]].each do |words|
          assert_prints_only "script", succeed(COMMAND, *words, chdir: dir)
        end
      end
      assert_includes succeed(COMMAND, "doctor", chdir: dir).out, "Rutile can attach"
    end
  end
end
