# frozen_string_literal: true

require "test_helper"

class RegexpTest < RutileTest
  def test_random_regexps
    program = "load #{File.join(ROOT, "test/programs/regexps.rb").dump}; try_regexps(1500)"
    same_as_interpreter(program).counted("Regexp#match?", "String#match?", stand_in: (4..), automaton: (200..))
  end

  def test_texts_that_are_not_ascii_or_are_long
    same_as_interpreter(<<~'RUBY').counted(:automaton)
      def try(regexp, text) = [regexp.match?(text), text =~ regexp, regexp === text, $~&.to_a]
      texts = ["k", "\u212a", "\u00e9", "\xff", "\xff".b, "k".b, "k".encode("UTF-16LE"), "k".encode("Shift_JIS"), :k, nil,
               "#{"a" * 255}k", "#{"a" * 256}k", "#{"a" * 9000}k", "#{"a" * 254}\n"]
      [/k/i, /\A\w+\z/, /\A.*k/, /[^a]/, /\u00e9/, /k/u, /a$/].each { |regexp| 2.times { texts.each { |text| show { try(regexp, text) } } } }
    RUBY
  end

  def test_a_mismatch_calls_what_the_string_has_for_a_match
    same_as_interpreter(<<~RUBY).counted(:stand_in, :automaton)
      def lacks(text) = ["a" =~ /a/, text !~ /b/, $~]
      5.times { ["a", "b", :a, nil, 1].each { |text| show { lacks(text) } } }
      class String; def =~(_) = :always; end
      show { lacks("a") }
    RUBY
  end

  def test_more_states_than_an_automaton_holds
    same_as_interpreter(<<~RUBY).counted(:automaton)
      p (0..4000).count { /1[01]{9}\\z/.match?(it.to_s(2)) }
    RUBY
  end

  def test_a_failure_clears_the_last_match_and_a_frozen_string_still_raises
    same_as_interpreter(<<~RUBY).counted(:automaton, :stand_in)
      def after(text) = ["a" =~ /a/, text.gsub(/b/, "c"), $~, "a" =~ /a/, /b/.match?(text), $~, text.gsub!(/b/, "c"), $~]
      5.times { show { after(+"a") }; show { after("a".freeze) }; show { "a".gsub(/b/, 1) } }
    RUBY
  end

  def test_a_replacement_is_asked_for_a_hash_even_if_nothing_matches
    same_as_interpreter(<<~RUBY).counted(:automaton, :stand_in)
      def replace(with) = [(+"a").gsub(/z/, with), (+"a").gsub!(/z/, with)]
      5.times { replace("b") }
      %i[respond_to? respond_to_missing? method_missing to_hash].each do |name|
        show { replace(Class.new(String) { define_method(name) { |*| p(name) && nil } }.new("b")) }
      end
      class String; private def to_hash = raise("asked"); end
      show { replace("b") }
    RUBY
  end

  def test_matches_that_the_vm_misses_are_missed
    same_as_interpreter(<<~'RUBY').counted("Regexp#match?", automaton: 0)
      [/\B(?-i:.*)/m, /\B.*/, /\b.*b/, /\b.*/m, /$.*/m, /a?\B.*/m].product(["ab", " b", "a", "a\nb"] * 2) { |regexp, text| p regexp.match?(text) }
    RUBY
  end

  def test_what_the_vm_takes_for_a_comment_is_one
    same_as_interpreter(<<~RUBY).counted("Regexp#match?", automaton: 0)
      [/(?x:(?-x:a))#b/, /(?x:(?-x:a)b)|#c/].product(["a", "a#b", "z"] * 3) { |regexp, text| p regexp.match?(text) }
    RUBY
  end

  def test_a_regexp_that_takes_exponential_time_still_times_out
    same_as_interpreter(<<~'RUBY').counted("Regexp#match?", automaton: 0)
      regexp = Regexp.new('\A(?:(?:a|aa|[ab]){1,8}b?){1,6}\z', timeout: 0.01)
      5.times { show { regexp.match?("#{"a" * 60}!") } }
    RUBY
  end

  def test_regexps_of_few_uses_get_no_automaton
    same_as_interpreter(<<~'RUBY', "--call-threshold=2").counted("Regexp#match?", automaton: 0, copied_regexp: 0)
      def count(number) = /\A[a-z]+#{number}/.then { |regexp| %w[a1 b2 c3 d4].count { regexp.match?(it) } }
      p (1..300).sum { count(it) + count(it) }
    RUBY
  end

  def test_an_automaton_that_spares_the_vm_its_matches_goes_on
    same_as_interpreter(<<~'RUBY', "--call-threshold=2").counted(automaton: 1, rested_automaton: 0)
      p (1..5000).count { /\A\d*7\z/.match?(it.to_s) }
    RUBY
  end

  def test_an_automaton_that_only_adds_work_rests
    ["/b/ =~ text", "/b\\z/.match?(text)"].each do |match|
      same_as_interpreter(<<~RUBY, "--call-threshold=2").counted(automaton: 1, rested_automaton: (1..200))
        texts = ["a" * 200 + "b", "a" * 200 + "bc"]
        p (1..5000).count { text = texts[it % 2]; #{match} }
      RUBY
    end
  end

  def test_regexps_that_are_collected_or_moved
    same_as_interpreter(<<~'RUBY').counted(automaton: 7)
      def count(regexp) = (1..9).count { regexp.match?(it.to_s) }
      300.times do |turn|
        print count(Regexp.new("[0-#{turn % 7 + 1}]"))
        turn % 50 == 0 ? GC.compact : GC.start(full_mark: false)
      end
    RUBY
  end
end
