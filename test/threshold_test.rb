# frozen_string_literal: true

require "test_helper"

# Code is compiled once it has shown that it is hot, by its calls or by the turns of its loops.
class ThresholdTest < RutileTest
  COMPILED = "def compiled?(name) = !RubyVM::YJIT.insns_compiled(method(name)).to_a.empty?"

  def test_a_callee_of_compiled_code_waits_for_its_own_calls
    assert_prints_only "[true, false]\n[true, true]\n", with_rutile(<<~RUBY, "--call-threshold=100")
      #{COMPILED}
      def seldom(n) = n.to_s
      def often(n) = n % 10 == 0 && seldom(n)
      2.times { 900.times { often(it) }; p [compiled?(:often), compiled?(:seldom)] }
    RUBY
  end

  def test_a_callee_that_returns_from_a_block_is_counted_too
    assert_prints_only "true\n", with_rutile(<<~RUBY, "--call-threshold=100")
      #{COMPILED}
      def seldom(n) = [n].each { return it }
      def often(n) = n > 500 && seldom(n)
      700.times { often(it) }
      p compiled?(:seldom)
    RUBY
  end

  def test_a_program_that_throws_compiled_code_away_must_show_more_heat
    assert_prints_only "[false, true]\n", succeed("-rrutile/enable", "-e", <<~RUBY)
      #{COMPILED}
      def warm(n) = n
      def hot(n) = n
      (eval("i = 0; i += 1 while i < 100_000"); GC.start) until Rutile.stats[:freed_iseq_count] >= 64
      1000.times { warm(it) }
      100_000.times { hot(it) } until compiled?(:hot)
      p [compiled?(:warm), compiled?(:hot)]
    RUBY
  end

  def test_a_loop_counts_its_turns
    assert_prints_only "[false, true]\n", with_rutile(<<~RUBY, "--call-threshold=1000")
      #{COMPILED}
      def short(i = 0) = (i += 1 while i < 990)
      def long(i = 0) = (i += 1 while i < 1010)
      short
      long
      p [compiled?(:short), compiled?(:long)]
    RUBY
  end

  def test_raising_does_not_make_a_method_hot
    assert_prints_only "0\n", with_rutile(<<~RUBY, "--call-threshold=1000")
      def fails = (raise "no" rescue nil)
      50.times { fails; [1].each { break } }
      p Rutile.stats[:compiled_iseq_count]
    RUBY
  end

  def test_a_running_loop_goes_on_natively_with_its_frame_as_it_was
    same_as_interpreter(<<~'RUBY', "--call-threshold=20 --stats").counted(native_insn_count: 10_000..)
      def operands(i = 0) = [1.5, "a", (i += 1 until i == 500; i), :z]
      def captured(i = 0) = (seen = -> { i }; all = []; all << seen.() while (i += 1) < 300; all.sum)
      def nothing_stacked(i = 0) = (while true do return i if (i += 1) > 400 end)
      def ensuring(i = 0) = (begin; i += 1 while 10 / (300 - i); ensure; p i; end)
      def rescuing(i = 0) = (raise "first" rescue (i += 1 while i < 300; [$!.message, i]))
      def matching(i = 0) = ("abc" =~ /b/; i += 1 while i < 300; $~)
      %i[operands captured nothing_stacked ensuring rescuing matching].each { |name| show { send(name) } }
      show { Fiber.new { i = 0; (Fiber.yield i if i == 200) while (i += 1) < 300; :done }.then { [it.resume, it.resume] } }
      show { [1].each { i = 0; (break i if i == 300) while i += 1 } }
      show { eval("i = 0; i += 1 while i < 300; [i, caller(0, 1)]") }
      at_exit { i = 0; i += 1 while i < 300; p [i, $!.class] }
      exit
    RUBY
  end

  def test_counting_turns_leaves_no_sign_in_bytecode_or_events
    same_as_interpreter(<<~RUBY, "--call-threshold=50").counted(:compiled_block_count)
      def count(n, i = 0)
        while i < n
          i += 1
          next if i.odd?
        end
      end
      code = RubyVM::InstructionSequence.of(method(:count))
      [3, 200, 3].each do |n|
        count(n)
        p code.to_a.last.flatten.grep(/jump|branch/)
        lines = []
        TracePoint.new(:line) { lines << it.lineno }.enable { count(n) }
        TracePoint.new(:line) { lines << -it.lineno }.enable(target: code) { count(n) }
        p lines.tally
      end
    RUBY
  end

  def test_by_default_code_that_runs_once_is_not_compiled
    assert_prints_only "true\n", succeed("-rrutile/enable", "-e", <<~'RUBY')
      1000.times { |n| eval("def once#{n}(k = 0) = (k += 1 while k < 4)"); send("once#{n}") }
      p Rutile.stats[:compiled_iseq_count] < 10
    RUBY
  end

  # Compiling each would take several times as long as the whole program does, on any machine.
  def test_by_default_code_that_is_barely_warm_is_mostly_not_compiled_and_hot_code_is
    assert_prints_only "[true, true]\n", succeed("-rrutile/enable", "-e", <<~RUBY)
      #{COMPILED}
      2000.times { |n| eval("def warm\#{n}(k) = k > 20 ? k.to_s : [k]; 33.times { warm\#{n}(it) }") }
      barely = (0...2000).count { compiled?("warm\#{it}") }
      def hot(k) = k + 1
      10_000.times { hot(it) } until compiled?(:hot)
      p [barely < 1000, compiled?(:hot)]
    RUBY
  end
end
