# frozen_string_literal: true

require "test_helper"

class StringTest < RutileTest
  def test_sizes_and_bytes
    same_as_interpreter(<<~'RUBY').counted("String#length", "String#bytesize", "String#getbyte", "String#empty?")
      def measure(text, index) = [text.length, text.bytesize, text.getbyte(index), text.empty?]
      ["abc", "", "na\u00efve", "\xff".b, "long " * 400, ("xyz" * 400)[1..]].product([0, 3, -1, 5000]) do |text, index|
        show { measure(text, index) }
      end
    RUBY
  end

  def test_equality
    same_as_interpreter(<<~RUBY).counted("String#==")
      def same(a, b) = [a == b, a != b]
      stringlike = Class.new { def to_str = "a"; def ==(_) = true }.new
      ["a", "b", :a, nil, "a".b, "a".encode("UTF-16LE"), stringlike].each { |other| show { same("a", other) } }
    RUBY
  end

  def test_interpolation
    same_as_interpreter(<<~'RUBY').counted("Integer#+")
      odd = Class.new { def to_s = "odd" }.new
      def describe(value, n) = ["<#{value}|#{n + 1}>", :"s#{value}", /r#{value}/]
      ["text", 1, 2.5, :name, nil, odd, [1], "\u00e9"].each { |value| show { describe(value, 1) } }
    RUBY
  end

  def test_each_literal_is_a_new_string
    same_as_interpreter(<<~'RUBY').counted("String#size")
      def append(tail) = (text = +"ab"; text << tail; [text, text.size, text + "!", "fixed".freeze.frozen?])
      ["c", 100, 0x263a, "\xff".b, nil].each { |tail| show { append(tail) } }
    RUBY
  end

  def test_the_last_match_belongs_to_the_frame
    same_as_interpreter(<<~'RUBY').counted(:ruby_call)
      def inner = "zz" =~ /z/
      def outer(text) = (text =~ /(\d+)-(\w)/; inner; [$~&.to_a, $1, $2, $`, $'])
      ["a12-bc", "none"].each { |text| show { outer(text) } }
    RUBY
  end

  def test_adding_strings_of_different_encodings
    same_as_interpreter(<<~'RUBY').counted("String#+", side_exit_count: 0)
      def add(a, b) = a + b
      texts = ["a", "\u00e9", "", "\xff", "\xff".b, "a".b, "\u00e9".encode("ISO-8859-1"), "a".encode("UTF-16LE")]
      texts.product(texts) { |a, b| show { sum = add(a, b); [sum.bytes, sum.encoding, sum.valid_encoding?] } }
    RUBY
  end

  def test_a_module_interpolates_as_its_name
    same_as_interpreter(<<~'RUBY').counted(:dynamic_call)
      Named = Object.new.singleton_class
      module Holder; Inner = refine(String) { nil }; end
      def text(value) = "#{value}"
      [Named, Holder::Inner, Comparable].each { |value| show { text(value) } }
    RUBY
  end

  def test_a_symbol_interpolates_without_a_call_that_hooks_could_see
    same_as_interpreter(<<~'RUBY').counted(:compiled_block_count)
      def text(name) = "<#{name}>"
      trace = TracePoint.new(:return) { puts _1.method_id if _1.method_id == :to_s }
      trace.enable(target: :a.method(:to_s)) { p text(:early) }
      p text(:late), text("made".succ.to_sym)
    RUBY
  end
end
