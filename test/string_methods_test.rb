# frozen_string_literal: true

require "test_helper"

# The intrinsics of Strings, on random operands.
class StringMethodsTest < RutileTest
  PROGRAM = "load #{File.join(ROOT, "test/programs/random_strings.rb").dump}\n".freeze

  def test_copies
    agree(<<~'RUBY', "String#dup", "String#+@", "String#b", "String#+", "String#*", "String#to_s", "String#freeze")
      { "a.dup" => %i[text], "+a" => %i[text], "a.b" => %i[text], "a + b" => %i[text short], "a.to_s" => %i[text],
        "a * (b % 40)" => %i[short number], '"#{a}#{b}#{c}"' => %i[short text number], "a.freeze" => %i[text] }
    RUBY
  end

  def test_conversions
    agree(<<~'RUBY', "String#downcase", "String#upcase", "String#tr", "String#to_sym", "String#to_i", "Integer#to_s")
      { "[a.downcase, a.upcase]" => %i[text], "a.tr(b, c)" => %i[text short short], "a.to_sym" => %i[text],
        ':"#{a}#{b}".to_s' => %i[short short], "a.to_i" => %i[numeral], "[a.to_i]" => %i[short], "a.to_s" => %i[number] }
    RUBY
  end

  def test_questions
    agree(<<~RUBY, "String#casecmp", "String#casecmp?", "String#index", "String#eql?", "String#ord", "String#encoding")
      { "a.casecmp(b)" => %i[short short], "a.casecmp?(a.swapcase) && a.casecmp?(b)" => %i[short short],
        "a.index(b)" => %i[text short], "[a == b, a.eql?(b), a == nil, a == :a]" => %i[short short], "a.ord" => %i[short],
        "[a.size, a.ascii_only?, a.valid_encoding?, a.encoding]" => %i[text], "a.include?(b)" => %i[text short],
        "[a.start_with?(b), a.end_with?(b)]" => %i[text short] }
    RUBY
  end

  def test_short_constants_at_either_end
    agree(<<~'RUBY', "String#start_with?", "String#end_with?")
      ["a", "ab", ", ", "\0", ",,"].to_h do |part|
        ["[a.start_with?(#{part.dump}.freeze), a.end_with?(#{part.dump}.freeze)]", %i[short]]
      end
    RUBY
  end

  def test_parts
    agree(<<~RUBY, "String#[]", "String#byteslice", "String#strip", "String#lstrip", "String#rstrip")
      { "a[b]" => %i[text number], "a.slice(b)" => %i[text range], "a[b, c]" => %i[text number number],
        "a.byteslice(b)" => %i[text range], "a.byteslice(b, c)" => %i[text number number], "a.strip" => %i[text],
        "a.lstrip" => %i[text], "a.rstrip" => %i[text], "a.b[b]&.ord" => %i[text number] }
    RUBY
  end

  def test_a_part_near_the_end_of_wide_text_takes_no_count_of_the_whole
    same_as_interpreter(<<~'RUBY').counted("String#[]")
      text = "a\u00e9\u20ac" * 1_000_000
      p (1..20_000).map { text[-30 - (it % 100), 2] }.tally, [187_499, 187_501, 3_000_000, 3_000_001].map { text[-it] }
    RUBY
  end

  def test_splitting_and_joining
    agree(<<~RUBY, "String#split", "Array#join", "String#<<")
      { "a.split(b)" => %i[text short], "a.split(',', b)" => %i[text number], "a.join" => %i[list],
        "a.split(' ')" => %i[text], "a.join(b)" => %i[list short], "a << b << 'c'" => %i[text text], "a.concat(a)" => %i[text] }
    RUBY
  end

  def test_joining_takes_its_separator_from_a_variable
    same_as_interpreter(<<~RUBY).counted("Array#join")
      Warning[:deprecated] = true
      def both(text) = [text.chars.join, text.chars.join(nil)]
      3.times { p both("a-b c") }
      $, = "-"
      3.times { p both("a-b c") }
    RUBY
  end

  def test_equality_asks_for_to_str_once_that_exists
    taken_in_both_tiers(<<~RUBY, "String#==")
      def same?(text, other) = text == other
      30.times { p same?("a", :a), same?("a", nil) }
      Symbol.class_eval { def to_str = name; def ==(_) = true }
      NilClass.class_eval { def respond_to_missing?(name, _) = p(name) }
      30.times { p same?("a", :a), same?("a", nil) }
    RUBY
  end

  def test_a_code_range_that_is_known_sooner_does_not_mislead_tr
    same_as_interpreter(<<~'RUBY').counted(:compiled_iseq_count)
      def twice(text) = "#{text}#{text}"
      made = -> { twice([104, 233].pack("C*")) }
      3.times { p %i[tr tr! tr_s tr_s!].map { made.call.send(it, "^a-z", "x") }.map { [it, it.ascii_only?] } }
    RUBY
  end

  private

  def agree(rows, *methods)
    program = "#{PROGRAM}try_calls((#{rows}))"
    same_as_interpreter(program).counted(*methods)
    optimized(program)
  end
end
