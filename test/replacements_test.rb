# frozen_string_literal: true

require "test_helper"

# The table of replacements. Each one's own behaviour is tested in `replacements/`.
class ReplacementsTest < RutileTest
  PROGRAM = "p Array.new(300) { |n| n.to_s.chars.to_h { [it, n] } }.last(3)"

  def setup = needs_replacements

  def test_every_one_is_in_place_on_this_ruby
    refute_empty outcomes
    assert_equal ["in place"], outcomes.values.uniq
  end

  def test_each_can_be_turned_off_alone
    outcomes.each_key do |name|
      assert_equal [name], outcomes("--no-replace=#{name}").reject { |_, outcome| outcome == "in place" }.keys
      same_as_interpreter(PROGRAM, "--no-replace=#{name}")
    end
  end

  def test_all_can_be_turned_off_however_that_is_written
    names = outcomes.keys | ["sweeping"]
    ["--no-replace", "--no-replace=ALL", "--no-replace=#{names.join(",").upcase}",
     names.map { "--no-replace=#{it}" }.join(" ")].each do |options|
      assert_equal ["left out, because it is turned off by --no-replace"], outcomes(options).values.uniq
    end
  end

  def test_one_that_is_off_is_not_called
    same_as_interpreter(PROGRAM).counted(:rb_wb_protected_newobj_of)
    same_as_interpreter(PROGRAM, "--no-replace=objects").counted(rb_wb_protected_newobj_of: 0)
  end

  def test_an_unknown_name_is_refused_with_those_that_exist
    run = ruby("-rrutile", "-e", "Rutile.enable(no_replace: 'object')")
    assert_match(/'object'.*objects.*\(ArgumentError\)/, run.err)
  end

  def test_one_whose_symbol_is_missing_is_left_out_and_the_rest_stay
    found = outcomes(env: { "RUTILE_FAULT" => "rb_wb_protected_newobj_of_missing" })
    assert_equal "left out, because this Ruby has no single rb_wb_protected_newobj_of", found.delete("objects")
    assert_empty found.values - ["in place"]
  end

  private

  def outcomes(options = "", env: {})
    run = succeed("-e", "require 'rutile/doctor'; exit Rutile::Doctor.run", env: { "RUTILE_OPTS" => options, **env })
    found = run.out.scan(/^  ([\w-]+): +(.*)/).to_h
    assert_match(/no single gc_sweep_page|turned off/, found.delete("sweeping")) unless Build.sweeps_apart?
    found
  end
end
