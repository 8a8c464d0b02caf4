# frozen_string_literal: true

require "test_helper"

# What the interpreter does without a call, and what a core method does besides its common case.
class ShortcutTest < RutileTest
  HIDDEN = <<~RUBY
    def ask(one, other) = [-> { one == other }, -> { one != other }, -> { !one }, -> { one.nil? }].map { answer(&it) }
    def answer = begin; yield; rescue NoMethodError => e; e.name; end
    def hiding(*names, &) = Class.new(&).tap { it.send(:private, *names) }.new
    objects = [
      hiding(:==) { alias_method :==, :equal? },
      hiding(:==) { def ==(_) = :own },
      hiding(:==, :!=, :!, :nil?),
      hiding(:!=, :!, :nil?) { %i[!= ! nil?].each { define_method(it, Object.instance_method(it)) } },
      hiding(:!=) { define_method(:!=, Object.instance_method(:!=)); def ==(_) = true }
    ]
  RUBY

  def test_basic_tests_are_made_even_if_they_are_private
    taken_in_both_tiers(<<~RUBY, :dynamic_call)
      #{HIDDEN}
      objects.each { |one| p Array.new(40) { ask(one, it.odd? ? one : 1) }.uniq }
    RUBY
  end

  def test_private_basic_tests_at_a_site_of_many_classes
    taken_in_both_tiers(<<~RUBY, :dynamic_call)
      #{HIDDEN}
      objects = [*Array.new(12) { Class.new.new }, nil, 1, 1.5, :a, "a", *objects]
      p Array.new(20) { objects.map { ask(it, it) + ask(it, nil) } }.uniq
      class BasicObject; private :==, :!=, :!; end
      module Kernel; private :nil?; end
      p Array.new(20) { objects.map { ask(it, it) + ask(it, nil) } }.uniq
    RUBY
  end

  def test_a_locked_string
    taken_in_both_tiers(<<~'RUBY', "String#-@")
      Warning[:experimental] = false
      CHANGES = [-> { -it }, -> { +it }, -> { it.b }, -> { it << "a" }, -> { it.setbyte(0, 97) }, -> { it + it }, -> { it.gsub!(/z/, "") }]
      40.times { CHANGES.each { it.call("a" * 900) } }
      ["a" * 900, "a" * 3].each { |text| IO::Buffer.for(text) { CHANGES.each { |change| show { change.call(text).to_s.size } } } }
    RUBY
  end

  def test_parts_of_strings_that_are_broken_or_not_yet_scanned
    taken_in_both_tiers(<<~'RUBY', "String#start_with?")
      pieces = ["", "a", "\u00e9", "\xc3", "\xa9", "a\u00e9a", "\u00e9\xa9", "\xffa", "aaaaaaaaa\u00e9", "\xe2aaaaaaaaa\u00e9\xc3"]
      fresh = ->(piece, encoding) { piece.b.force_encoding(encoding) }
      tests = [-> { _1.start_with?(_2) }, -> { _1.end_with?(_2) }, -> { _1.include?(_2) }, -> { [_1].include?(_2) }, -> { _1.ord if _2 }]
      strings = pieces.product(%w[UTF-8 BINARY US-ASCII Shift_JIS])
      strings.product(strings) do |whole, part|
        print(tests.map { it.call(fresh.(*whole), fresh.(*part)) rescue $!.class }, "\n")
      end
    RUBY
  end

  def test_setbyte_keeps_the_code_range_true
    taken_in_both_tiers(<<~'RUBY', "String#setbyte")
      def poke(text, byte) = [text.valid_encoding?, text.setbyte(1, byte), text.ascii_only?, text.valid_encoding?, text.size]
      ["abc", "a" * 900, "\u00e9a", "a\xff", "abc".b, "a\xff".b].each do |original|
        text = original.dup << "."
        p Array.new(30) { poke(text, [65, 0xa9, 66, 67, 0x141, -1][it % 6]) }.uniq
      end
    RUBY
  end

  def test_long_keys
    taken_in_both_tiers(<<~RUBY, "Hash#[]")
      keys = [10, 96, 97, 5000].map { "k" * it }
      table = Hash.new { |_, key| key.size }.update(keys.to_h { [it, :found] })
      p Array.new(40) { [*keys, *keys.map(&:succ)].map { [table[it], table.key?(it), table.fetch(it) { :absent }] } }.uniq
    RUBY
  end
end
