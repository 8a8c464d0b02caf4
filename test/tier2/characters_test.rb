# frozen_string_literal: true

require "test_helper"

class Tier2CharactersTest < RutileTest
  TEXTS = <<~'RUBY'
    TEXTS = ["abc", "", "a", "\0", "a\0", "\u00e9a", "\xffa", "\xff".b, "a".b, "a".encode("US-ASCII"), "a".encode("UTF-16LE"),
             "a".dup.force_encoding("UTF-16LE"), "a".encode("EUC-JP"), "a" * 2000, ("xa" * 900)[1..], Class.new(String).new("a")]
    TEXTS.each(&:valid_encoding?)
    def about(text) = text && [text, text.encoding, text.frozen?, text.ascii_only?, text.class, text.hash == text.dup.hash]
  RUBY

  def test_any_text_and_index
    optimized(TEXTS + <<~RUBY).counted("String#[]")
      def at(text, index) = text[index]
      60.times { at(TEXTS[0], it % 3) }
      TEXTS.product([0, 1, -1, 3, 1.5, 0..1, "a", 2**70]) { |text, index| show { about(at(text, index)) } }
    RUBY
  end

  def test_comparing_with_one_byte
    optimized(TEXTS + <<~'RUBY').counted("String#==", :uncopied_literal)
      HIGH = "\xff".b.freeze
      def same(text) = [text == "a", text != "a", text == "\0", text == "\xff", text == HIGH, text == "", text[0] == "a"]
      60.times { same(TEXTS[0]) }
      2.times { [*TEXTS, :a, nil].each { |text| show { same(text) } } }
    RUBY
  end

  def test_a_removed_character_is_rebuilt
    optimized(TEXTS + <<~RUBY).counted(:removed_allocation, :rebuilt_object)
      def run(text, n) = (char = text[1]; n + 1 > 1000 ? char : char == "b")
      60.times { run(TEXTS[0], it) }
      show { char = run(TEXTS[0], FIXNUM_MAX); GC.start; [about(char.dup), about(char << "\u00e9" * 40)] }
    RUBY
  end

  def test_setbyte_is_seen_by_later_reads
    optimized(TEXTS + <<~RUBY).counted("String#setbyte", "String#[]")
      def run(a, b, byte) = (first = a[0]; b.setbyte(0, byte); [first, a[0], a == "a", a.length, a.valid_encoding?])
      def own(text, byte) = (char = text[0]; char.setbyte(0, byte); [char == "a", char.getbyte(0), char[0], about(char)])
      def fresh = "abc".dup.tap(&:ascii_only?)
      60.times { run(fresh, fresh, 97); own(fresh, 97) }
      [98, 0xc3, 256 + 97, -1].each { |byte| text = fresh; show { [run(text, text, byte), own(fresh, byte)] } }
      show { text = "a" * 2000; copy = text.dup; run(text, text, 98); [text[0], copy[0]] }
      show { run(fresh, fresh.freeze, 98) }
    RUBY
  end

  def test_a_literal_is_copied_for_any_other_equality
    ["class String; def ==(other) = other << '!'; end", "class String; def !=(other) = other << '!'; end",
     "def text.==(other) = other << '!'", "def text.!=(other) = other << '!'",
     "class String; private :==; def method_missing(_, other) = other << '!'; end",
     "module Kernel; def !=(other) = other << '!'; end",
     "String.prepend(Module.new { def ==(other) = other << '!' })"].each do |change|
      optimized(<<~RUBY).counted(:uncopied_literal)
        def same(text) = [text == "ab", text != "ab", yield(text) == "ab", yield(text) != "ab"]
        def change(text) = eval(#{change.dump})
        text = +"ab"
        60.times { |i| found = same(text) { change(it) if i == 57; it }; p found if i > 55 }
      RUBY
    end
  end

  def test_a_private_inequality
    optimized(<<~RUBY)
      class BasicObject; private :!=; end
      class String; def method_missing(name, other) = [name, other.frozen?]; end
      def differs(text) = text != "ab"
      show { Array.new(40) { differs("a") }.uniq }
    RUBY
  end
end
