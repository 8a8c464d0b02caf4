# frozen_string_literal: true

require "test_helper"
require_relative "support/explained"

class ExplainTest < RutileTest
  include Explained

  def test_the_first_advice_is_the_slow_line_on_any_thread
    run, page = explain(<<~RUBY, arguments: ["--help", "two words"])
      #{BUSY}
      NAMES = Array.new(20_000, &:to_s)
      def known?(name) = NAMES.include?(name)
      Thread.new { busy(0.4) { known?("x") } }.join
      p ARGV, $0
    RUBY
    assert_equal [%(["--help", "two words"]\n"app.rb"\n), "rutile: wrote rutile-explain.html\n"], [run.out, run.err]
    assert_match(/app.rb:3 in Object#known\?.*Array#include\?.*Build a Set/m, text(page[%r{<article.*?</article>}m]))
  end

  def test_a_core_method_that_optimized_code_calls_without_a_frame_keeps_its_line
    needs_a_real_kernel "the sampler cannot read the machine's stack"
    _, page = explain(<<~RUBY, "--sync", "--opt-threshold=10")
      #{BUSY}
      TEXT = "ab" * 500_000
      def known?(name) = TEXT.include?(name)
      busy(0.4) { known?("abb") }
    RUBY
    assert_match(/app.rb:3 in Object#known\?.*the VM's own routines/m, text(page[%r{<article.*?</article>}m]))
  end

  def test_a_call_that_ends_its_line_keeps_its_time
    _, page = explain("#{BUSY}\ndef pad(n)\n  'x'.center(n)\nend\nbusy(0.3) { pad(5_000_000) }", "--exclude=pad")
    assert_match(/app.rb:3 in Object#pad/, text(page[%r{<article.*?</article>}m]))
  end

  def test_time_in_an_inlined_method_or_a_library_goes_to_the_users_line
    _, page = explain(<<~RUBY, "--sync")
      #{BUSY}
      require "pp"
      def mix(n) = (n = (n * 31 + 7) % 65_521; n = (n * 37 + 1) % 65_519; (n * 41 + 3) % 65_497)
      def spin = (n = i = 0; (n = mix(n); i += 1) while i < 500_000)
      busy(0.3) { spin }
      busy(0.3) { Array.new(500) { [it] }.pretty_inspect }
    RUBY
    advice = text(page[%r{<section id="advice">.*?</section>}m])
    assert_match(/app.rb:3 in Object#mix/, advice)
    assert_match(/app.rb:6 in block.*in a gem or in Ruby's library/m, advice)
  end

  def test_lines_have_their_types_inlining_and_exits_and_methods_their_code
    _, page = explain(<<~RUBY, "--call-threshold=1", "--opt-threshold=10", "--sync")
      def add(a, b) = a + b
      def take(a:) = a
      def run(n, options) = add(n, 1) + take(**options)
      20_000.times { run(it, Hash.new(0).update(a: 1)) }
      run(1.5, Hash.new(0).update(a: 1))
    RUBY
    [/assumes \+ \(Integer \| Float, Integer\)/, /inlined [^\n]*add/, /deopt ×\d+ a value of a new class/,
     /slow path 20,001 times: it passes \*\*keywords. Name the keywords/, /fixnum_add/, /0x\h+ +ret$/]
      .each { |pattern| assert pattern.match?(text(page)), pattern.inspect }
    assert_match(/<svg class="graph".*<path class="loop".*<rect/m, page)
  end

  def test_a_program_keeps_its_status_and_gets_its_page_however_it_ends
    endings = { "exit 7" => [7, nil], "raise 'no'" => [1, nil], "exit! 3" => [3, nil], "exec 'false'" => [1, nil],
                "Process.kill(:TERM, $$); sleep" => [nil, 15], "Process.kill(:KILL, $$); sleep" => [nil, 9] }
    endings.each do |ending, status|
      run, page = explain("def add(n) = n + 1\n99.times { add(it) }\nDir.chdir('/')\n#{ending}")
      assert_equal status, [run.status.exitstatus, run.status.termsig]
      assert_match(/The program ended with.*Object#add/m, text(page))
    end
  end

  def test_children_leave_the_recording_alone
    run, page = explain(<<~RUBY)
      def hot(name) = eval("def \#{name}(n) = n + 1; 99.times { \#{name}(it) }; p Rutile.enabled?")
      (hot(ARGV[0]); exit) if ARGV[0]
      hot("before")
      Process.wait(fork { Thread.new { hot("FORKED".downcase) }.join })
      system(#{RbConfig.ruby.dump}, "-I", #{File.join(ROOT, "lib").dump}, "-rrutile/enable", $0, "SPAWNED".downcase)
      hot("after")
    RUBY
    assert_equal ["true\n" * 4, "rutile: wrote rutile-explain.html\n"], [run.out, run.err]
    assert_equal %w[after before], page.scan(/#(before|after|forked|spawned)\b/).flatten.uniq.sort
  end

  def test_sampling_survives_compaction_fibers_and_threads
    run, page = explain(<<~RUBY)
      #{BUSY}
      GC.auto_compact = true
      def churn = Enumerator.new { |y| 200.times { y << eval("->(n) { [n.to_s] * 9 }").(it) } }.then { |e| 200.times { e.next } }
      busy(0.4) { Array.new(3) { Thread.new { churn } }.each(&:join) && GC.compact }
    RUBY
    assert_predicate run.status, :success?, run.err
    refute_match(/Garbage collection 0.0%/, text(page))
  end

  def test_names_and_source_stay_text
    run, page = explain(HOSTILE, name: HOSTILE_FILE)
    assert_predicate run.status, :success?, run.err
    assert_predicate page, :valid_encoding?
    assert_empty page.scan(/<(?:script|img|iframe|svg onload)|\e/)
    ["</script><script>", "<img src=x onerror", "<svg onload=alert(1)>", "</td><img src=x>", "<iframe", "<%= 1 %>"]
      .each { |hostile| assert text(page).include?(hostile), hostile }
  end

  def test_a_large_program_has_a_bounded_page
    methods = Array.new(300) { "def m#{_1}(n)\n#{"n += 1 if n.odd?\n" * (_1.zero? ? 900 : 2)}end\n" }.join
    _, page = explain("#{methods}40.times { |n| 300.times { send(\"m\#{it}\", n) } }")
    assert_includes 30..38, page.scan('<article class="method"').size
    assert_operator page.bytesize, :<, 2_000_000
  end

  def test_the_page_is_named_after_the_script_and_not_rubys_flags
    [%w[-S], %w[-Ilib -w], %w[-I lib -r erb], %w[-W0 --disable gems]].each do |flags|
      _, page = explain("p 1", *flags, name: "./app.rb", arguments: %w[-I 2])
      assert_equal ["Rutile explains ./app.rb", "./app.rb -I 2"], [page[/<title>(.*)</, 1], page[/<h1>(.*)</, 1]]
    end
  end
end
