# frozen_string_literal: true

require "test_helper"

class RegexpsTest < RutileTest
  WAYS_IN = %i[rb_reg_search rb_reg_search_set_match rb_reg_onig_match onig_match onig_search_gpos].freeze

  def test_random_pairs_agree_on_every_capture
    program = "load #{File.join(ROOT, "test/programs/regexp_pairs.rb").dump}; RegexpPairs.report(4000, 7)"
    same_as_interpreter(program).counted(*WAYS_IN, :declined_regexp, compiled_regexp: 150.., abandoned_match: 1..2000)
  end

  def test_only_a_match_that_the_program_cannot_have_is_used_again
    counters = same_as_interpreter(<<~'RUBY')
      def both(text) = [text =~ /(b)(c)?/, (first = $~), text =~ /(a)(.)(.)?(.)?(.)?(x)?/, $5, text =~ /c/, first, $~, $`]
      def nested(list) = list.each_with_index.map { |text, _| text[/(.)$/] && $1 }.push($~, list.grep(/a(.)/) { $1 }, $~)
      40.times { p both(+"abcde"), both("ab"), nested(%w[ab cd]), "a1b2".scan(/(\w)(\d)/), $~, "a, b".split(/, */), $~ }
      text = +"abc"
      p Thread.new { text =~ /b/ && text.replace("x") && [$~.string, $~.string.frozen?] }.value, Fiber.new { [$~, "a" =~ /z/, $~] }.resume
      p ObjectSpace.each_object(MatchData).all? { it.string }
    RUBY
    # Which of the two a search comes through is up to the C compiler.
    counters.counted(%i[rb_reg_search rb_reg_search_set_match].max_by { counters[_1] } => 100..)
  end

  def test_matches_under_a_stressed_and_compacting_collector
    same_as_interpreter(<<~'RUBY').counted(:rb_reg_search_set_match)
      def parts(text) = text =~ /(\w+) (\w+)/ && [$2, $1, text.gsub(/(o)/) { $1 * 2 }, text.scan(/\w/), $~]
      parts("a b")
      GC.auto_compact = GC.stress = true
      p parts(+"one two")
    RUBY
  end

  def test_a_regexp_that_is_compiled_for_each_encoding_in_turn
    same_as_interpreter(<<~'RUBY').counted(compiled_regexp: 3)
      texts = ["a\u00e9b", "a\u00e9b".b, "a-b".encode("US-ASCII"), "a\u3042b".encode("EUC-JP"), "a\xffb"]
      20.times { texts.each { |text| 2.times { show { /a(.)/.match(text).byteoffset(1) } } } }
    RUBY
  end

  def test_backtracking_stays_linear_and_can_be_interrupted
    same_as_interpreter(<<~'RUBY').counted(abandoned_match: 3..)
      require "timeout"
      p(/\A(?:a|aa)+\z/.match?("#{"a" * 50_000}!"), /\A(?:a*b?)*\z/.match?("#{"a" * 50_000}!"))
      show { Timeout.timeout(0.05) { /\A(a|aa)+\1\z/.match?("#{"a" * 90}!") } }
    RUBY
  end

  def test_many_short_matches_in_one_call_can_be_interrupted
    same_as_interpreter(<<~'RUBY').counted(:compiled_regexp)
      text, regexp = "#{"a" * 200}b" * 60_000, /a*[cd]|b/
      2.times { "ab".match?(regexp) }
      [-> { text.gsub(regexp, "") }, -> { text.gsub(regexp, {}) }, -> { text.scan(regexp) }, -> { text.split(regexp) }].each do |work|
        worker = Thread.new(&work)
        sleep 0.01
        p worker.alive?
        worker.kill.join
      end
    RUBY
  end

  def test_comparing_a_long_literal_burns_fuel
    same_as_interpreter(<<~'RUBY').counted(abandoned_match: 1..)
      2.times { p(/\w#{"a" * 5000}b/i.match?("a" * 7000)) }
    RUBY
  end

  def test_a_deep_stack_grows_and_then_is_left_to_the_vm
    same_as_interpreter(<<~'RUBY').counted(abandoned_match: 1)
      [10, 3000, 100_000].each { |count| p(/\A(?:(a)|ab|b)+\z/.match("ab" * count).offset(1)) }
    RUBY
  end

  def test_a_regexp_that_keeps_running_out_rests
    same_as_interpreter(<<~'RUBY', "--call-threshold=2").counted(abandoned_match: 5..20)
      p (1..3000).count { /\A(?:a|aa)+\z/.match?("#{"a" * 40}!") }
    RUBY
  end

  def test_only_regexps_that_have_done_enough_work_are_compiled
    same_as_interpreter(<<~'RUBY', "--call-threshold=2").counted(compiled_regexp: 3, copied_regexp: 0)
      def count(number) = /\A[a-z]+#{number}/.then { |regexp| %w[a1 b2 c3 d4].count { regexp.match?(it) } }
      p (1..300).sum { count(it) + count(it) }, (1..5000).count { /\A\d*7\z/.match?(it.to_s) }
      p (1..10).count { /\d/ =~ ("a" * 5000) }, (1..40).count { Regexp.new("a+b").match?("ab") }
    RUBY
  end

  def test_code_that_is_not_used_is_dropped
    same_as_interpreter(<<~'RUBY').counted(:dropped_regexps, regexp_code_size: 1..500_000)
      kept = Array.new(20) { Regexp.new("\\A#{it}[a-z]") }
      p (1..6000).count { |number| Regexp.new("#{number}[a-c]+\\b").match?("#{number}ab") && kept[number % 20].match?("7x") }
    RUBY
  end

  def test_a_fault_in_the_compiler_leaves_the_regexp_to_the_vm
    needs_replacements
    program = 'p Array.new(3) { ["ab"[/b+/], "ab"[/a+/]] }'
    env = { "RUTILE_FAULT" => "regexp_1+", "RUTILE_OPTS" => "--call-threshold=1" }
    run = succeed("-rrutile/enable", "-e", program, env:)
    assert_equal ["#{[%w[b a]] * 3}\n", "rutile: injected a fault in regexp\n"], [run.out, run.err]
  end

  def test_ractors_match_too
    same_as_interpreter(<<~'RUBY').counted(:compiled_regexp)
      Warning[:experimental] = false
      def sum = (1..300).sum { it.to_s[/(\d)\z/, 1].to_i }
      p sum, Array.new(2) { Ractor.new { sum } }.map(&:value), sum
    RUBY
  end
end
