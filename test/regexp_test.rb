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

  def test_random_literals_that_are_copied_warn_as_often
    program = "load #{File.join(ROOT, "test/programs/regexps.rb").dump}; try_literals(4000)"
    same_as_interpreter(program).counted(copied_regexp: (400..))
  end

  def test_a_copied_literal_is_a_new_regexp_of_its_own_parts
    same_as_interpreter(<<~'RUBY').counted(:copied_regexp)
      class Text < String; end
      def make(first, second) = /#{first}#{second}/
      def facts(regexp) = [regexp, regexp.frozen?, regexp.encoding, regexp.source.class, regexp.source.encoding, regexp.options, regexp.timeout,
                           regexp.names, "\u00e9ab".match(regexp), "ab".b =~ regexp, "x" !~ regexp, $~, Ractor.shareable?(regexp)]
      pairs = [%w[a b], ["ab", ""], ["a".b, "b"], [Text.new("a"), "b"], ["a\\.", "b"], ["a\\", ".b"], ["\u00e9", "a"], %w[(?<x>a) b], %w[( a]]
      4.times { |turn| pairs.each { |pair| 3.times { show { facts(make(*pair)) } } }; GC.compact if turn == 2 }
      p Array.new(5) { make("a", "b") }.uniq(&:object_id).size
      600.times { |number| 3.times { raise unless make("a", number.to_s).source == "a#{number}" } }
    RUBY
  end

  def test_a_copied_literal_owes_nothing_to_what_an_earlier_one_matched
    same_as_interpreter(<<~'RUBY').counted(:copied_regexp)
      $VERBOSE = true
      def Warning.warn(text, **) = puts(text)
      def make(text) = /#{text}/
      6.times { p make('[\S[:space:]]').match("\u00e9") }
    RUBY
  end

  def test_the_escapes_of_a_literal_are_checked_in_the_encoding_of_their_part
    same_as_interpreter(<<~'RUBY').counted(:copied_regexp)
      def make(first, second) = /#{first}#{second}/x
      ['\xE9'.b, '\xE9'].each { |escape| 4.times { show { make("a #", escape) } } }
    RUBY
  end

  def test_long_sources_are_not_kept
    same_as_interpreter(<<~'RUBY').counted(alloc_size: (..4_000_000))
      def make(text) = /#{text}/x
      GC.disable
      comment = "a" * 200_000
      40.times { |number| regexps = Array.new(3) { make("#{number} ##{comment}") }; p Array.new(4) { regexps[0].match?("1") } }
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
