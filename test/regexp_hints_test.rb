# frozen_string_literal: true

require "test_helper"

# A few of Onigmo's search hints make it miss a match, and native code must miss it too.
class RegexpHintsTest < RutileTest
  def test_matches_that_the_vm_misses_are_missed
    same_as_interpreter(<<~'RUBY').counted("Regexp#match?", :compiled_regexp)
      [/\B(?-i:.*)/m, /\B.*/, /\b.*b/, /\b.*/m, /$.*/m, /a?\B.*/m].product(["ab", " b", "a", "a\nb"] * 2) { |regexp, text| p regexp.match?(text) }
    RUBY
  end

  def test_a_letter_that_folds_to_two_is_missed_where_the_vm_misses_it
    same_as_interpreter(<<~'RUBY').counted(:compiled_regexp)
      [/s{2}|b/i, /ss|b/i, /i?t|s{3}/i, /\d|s{2}\b/i].product(["\u00e9\u00df", "\u00dfs", "ss\u00e9"] * 3) { p _1 =~ _2 }
    RUBY
  end

  def test_a_first_byte_beyond_the_starts_that_the_vm_tries_is_missed
    same_as_interpreter(<<~'RUBY').counted(:compiled_regexp)
      [/$.*./m, /(?!x)$.*./m, /\Z.*./m].product([0, 1, 2, 30] * 2) { |regexp, count| p regexp =~ "#{"x" * count}\n#{"y" * 30}" }
    RUBY
  end
end
