# frozen_string_literal: true

require "test_helper"
require_relative "support/windows"

# Recording a process that was started with neither `--record` nor `--stats`.
class WindowTest < RutileTest
  include Windows

  def test_a_fork_is_recorded_with_the_code_that_it_inherited_and_keeps_it
    run, pages = windows(<<~RUBY, "--sync --call-threshold=1 --opt-threshold=10")
      5.times { spin }
      Process.wait(fork do
        GC.start # Code that has run for the last time is freed now.
        before = Rutile.stats
        p Rutile.explain(output: "page.html") { busy(0.3) { spin }; :value }
        p Rutile.stats.slice(:code_gc_count, :freed_iseq_count, :native_insn_count) <= before
      end)
    RUBY
    assert_equal ":value\ntrue\n", run.out
    assert_match WROTE, run.err
    page = text(pages.fetch("page.html"))
    assert_operator page[/Optimized code ([\d.]+)%/, 1].to_f, :>, 50
    [/assumes \* \(Integer\)/, /inlined [^\n]*mix/, /its IR is gone/, /0x\h+ +ret$/]
      .each { |pattern| assert pattern.match?(page), pattern.inspect }
    refute_includes page, "at_boot"
    skip "qemu delivers signals only at jumps, which moves samples between lines" if Build::EMULATED
    assert_match(/What you could change\s+[\d.]+%\s+app.rb:4 in Object#mix/, page)
  end

  def test_each_window_has_only_its_own_time_and_counts_on_every_thread
    ["", "--stats=quiet"].each do |options|
      _, pages = windows(<<~RUBY, options)
        jobs, done = Queue.new, Queue.new
        Thread.new { loop { done << jobs.pop.call } }
        Rutile.explain(output: "first.html") { jobs << -> { busy(0.2) { known?("x") } }; done.pop }
        Rutile.explain(output: "second.html") { jobs << -> { busy(0.2) { spin } }; done.pop }
      RUBY
      named = pages.transform_values { |page| text(page).scan(/Object#(known\?|spin|at_boot)/).flatten.uniq }
      assert_equal({ "first.html" => ["known?"], "second.html" => ["spin"] }, named)
    end
  end

  def test_nothing_is_left_running_or_loaded
    run, = windows(<<~RUBY)
      def traces = [File.read("/proc/self/timers").scan(/^signal: 61/), File.read("/proc/self/maps").scan("perf_event"),
                    Dir.children("/proc/self/fd").size, Thread.list.size, $?, $".grep(/erb|uri|tmpdir/)]
      jobs, done = Queue.new, Queue.new
      Thread.new { loop { done << jobs.pop } }
      before = traces
      Rutile.explain { jobs << 1; done.pop; p traces.first.size }
      p traces == before
    RUBY
    assert_equal "2\ntrue\n", run.out
  end

  def test_a_timed_window_returns_at_once_and_ends_by_itself_or_with_the_process
    run, pages = windows(<<~RUBY)
      p File.basename(Rutile.explain_for(0.01, output: "short.html").value)
      Rutile.explain_for(3600, output: "long.html")
      busy(0.2) { known?("x") }
      exit 0
    RUBY
    assert_equal [%("short.html"\n), %w[long.html short.html]], [run.out, pages.keys]
    assert_match(/app.rb:3 in Object#known\?/, text(pages["long.html"]))
  end

  def test_the_program_goes_on_when_there_can_be_no_window
    { ["p Rutile.explain { Rutile.explain { 1 } }", ""] => "being recorded already",
      ["p Rutile.explain { 1 }", "--disable"] => "Rutile is not running",
      ["Process.kill(:URG, $$); p 1", "--explain-signal=URG --explain-dir=/no/such"] => "its folder does not exist",
      ["Dir.mkdir('gone'); p Rutile.explain(output: 'gone/page') { `rm -r gone`; 1 }", ""] => "cannot write the page" }
      .each do |(program, options), cause|
        run, = windows(program, options)
        assert_equal ["1\n", 1], [run.out, run.err.lines.grep_v(WROTE).size], run.err
        assert_includes run.err, cause
      end
  end

  def test_a_wrong_argument_raises_and_opens_nothing
    { "explain" => "needs a block", "explain_for(0)" => "above 0", "explain_for('5')" => 'not "5"',
      "explain(output: '.') {}" => "that is a folder", "explain_for(1, output: $0)" => "that is the program" }
      .each do |call, cause|
        run, pages = windows("begin; Rutile.#{call}; rescue ArgumentError => e; print e.message; end")
        assert_includes run.out, cause
        assert_empty pages
      end
  end

  def test_a_raise_closes_the_window_and_a_fork_leaves_it_to_its_parent
    run, pages = windows(<<~RUBY)
      Rutile.explain(output: "parent.html") do
        next Rutile.explain(output: "child.html") { busy(0.1) { spin } } unless (child = fork)
        Process.wait(child)
        busy(0.1) { known?("x") }
        raise "no"
      end rescue print $!.message
    RUBY
    named = pages.transform_values { |page| text(page).scan(/Object#(known\?|spin)/).flatten.uniq }
    assert_equal ["no", { "child.html" => ["spin"], "parent.html" => ["known?"] }], [run.out, named]
  end
end
