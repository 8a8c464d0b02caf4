# frozen_string_literal: true

require "test_helper"

# Interpolated regexps, which are copied from a kept original.
class RegexpLiteralTest < RutileTest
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

  def test_a_literal_that_recurs_slowly_is_copied
    same_as_interpreter(<<~'RUBY', "--call-threshold=2").counted(copied_regexp: 1)
      def make(text) = /#{text}+/
      p Array.new(40) { GC.start(full_mark: false); make("a").match?("baa") }.uniq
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
end
