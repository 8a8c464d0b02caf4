# frozen_string_literal: true

require "test_helper"

class SubcommandTest < RutileTest
  COMMAND = File.join(ROOT, "exe/rutile")

  def test_explain_runs_nothing_after_a_wrong_command_line
    { [] => "no program", %w[--turbo -e p(1)] => "--turbo", %w[--output -- -e p(1)] => "--output=page.html",
      %w[--output=/no/such/page -e p(1)] => "its folder does not exist", %w[--output . -e p(1)] => "that is a folder" }
      .each do |words, cause|
        run = ruby(COMMAND, "explain", *words)
        assert_equal ["", 2], [run.out, run.status.exitstatus]
        assert_includes run.err, cause
      end
  end

  def test_explain_does_not_write_over_the_program
    Dir.mktmpdir do |dir|
      File.write("#{dir}/app.rb", "p 1")
      run = ruby(COMMAND, "explain", "--output=./app.rb", "app.rb", chdir: dir)
      assert_equal ["", 2, "p 1"], [run.out, run.status.exitstatus, File.read("#{dir}/app.rb")]
      assert_includes run.err, "that is the program"
    end
  end

  def test_bisect_does_not_clear_a_command_in_which_rutile_never_ran
    run = ruby(COMMAND, "bisect", "--", RbConfig.ruby, "-e", "99.times { it + 1 }", env: { "RUTILE_OPTS" => "--turbo" })
    assert_equal 1, run.status.exitstatus
    assert_includes run.out, "compiled nothing"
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
