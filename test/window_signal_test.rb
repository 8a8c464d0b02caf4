# frozen_string_literal: true

require "test_helper"
require_relative "support/windows"

class WindowSignalTest < RutileTest
  include Windows

  def test_a_signal_opens_a_window_only_if_an_option_names_it
    program = 'Process.kill(:URG, $$); busy(0.2) { known?("x") }; print $$'
    run, pages = windows(program, "--explain-signal sigurg --explain-seconds=3600")
    assert_match(/\Arutile: recording process #{run.out} for 3600 s\nrutile: wrote /, run.err)
    assert_match(/\Arutile-explain-#{run.out}-\d+-\d+\.html\z/, pages.keys.join)
    assert_match(/app.rb:3 in Object#known\?/, text(pages.values.first))

    run, pages = windows(program)
    assert_equal ["", {}], [run.err, pages]
  end

  def test_a_programs_own_handler_can_open_one_and_is_not_replaced
    run, pages = windows(<<~RUBY)
      trap(:USR1) { Rutile.explain_for(3600, output: "page.html") }
      Process.kill(:USR1, $$)
    RUBY
    assert_equal ["page.html"], pages.keys, run.err

    program = "trap(:HUP) { print :own }; Rutile.enable(explain_signal: :HUP); Process.kill(:HUP, $$)"
    run = succeed("-rrutile", "-e", program)
    assert_equal "own", run.out
    assert_includes run.err, "the program handles or ignores HUP itself"
  end
end
