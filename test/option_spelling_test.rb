# frozen_string_literal: true

require "test_helper"

class OptionSpellingTest < RutileTest
  COMMAND = File.join(ROOT, "exe/rutile")

  def test_a_wrong_name_is_answered_with_the_nearest
    { "--call-treshold=5" => "; did you mean --call-threshold?", "--stat" => "; did you mean --stats?",
      "--xyzzy" => "; `rutile --help` lists the options" }.each do |option, ending|
      assert_equal "rutile: unexpected argument '#{option[/[^=]+/]}' found#{ending}\n", ruby(COMMAND, option, "x").err
    end
  end

  def test_a_value_can_be_the_next_word_and_a_name_can_be_in_any_case
    program = "def one = 1; one; print Rutile.stats[:compiled_iseq_count].positive?"
    [%w[--call-threshold 1], %w[--Call_Threshold=1], %w[--sync --CALL-THRESHOLD 1 --max-tier 1]].each do |words|
      assert_prints_only "true", succeed(COMMAND, *words, "-e", program)
      env = { "RUTILE_OPTS" => " #{words.join("\t")}\r\n" }
      assert_prints_only "true", succeed("-rrutile/enable", "-e", program, env:)
    end
  end

  def test_each_value_that_help_shows_as_the_next_word_can_be
    shown = succeed(COMMAND, "--help").out.scan(/^ +(--[\w-]+) </).flatten
    assert_equal shown, succeed("-rrutile", "-e", "module Rutile; puts Options::VALUED; end").out.split
  end

  def test_the_command_passes_on_a_method_as_a_backtrace_names_it
    program = "class Order; def total = [1].each { it }; end; Order.new.total"
    run = succeed(COMMAND, "--call-threshold", "1", "--stats", "--exclude", "block in Order#total", "-e", program)
    assert_match(/-e:1 in block in total: the method is excluded/, run.err)
    refute_includes run.err, "matched nothing"
  end
end
