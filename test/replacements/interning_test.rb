# frozen_string_literal: true

require "test_helper"

class InterningTest < RutileTest
  # Ruby 3.4 interns in plain tables.
  SETS = (SERIES == "3.4" ? [] : [:rb_concurrent_set_find_or_insert]).freeze

  # The salt is the process's own, so the VM is asked before Rutile starts.
  def test_strings_hash_as_they_did_before
    assert_prints_only "true\n", succeed("-rrutile", "-e", <<~'RUBY')
      def hashes
        texts = [*0..40, 700].product(["x", "\u00e9", "\xff"]).map { |size, last| ("abcdefg" * size)[0, size] + last }
        texts += ["", "literal".freeze, ("y" * 900)[-3..], String.new("abc", capacity: 2000), "ab".tap(&:ascii_only?)]
        texts.product(%w[UTF-8 BINARY US-ASCII UTF-16LE EUC-JP]).map { |text, name| text.dup.force_encoding(name) }
             .concat(texts).map { [it.hash, it.valid_encoding?, it.ascii_only?, it.hash] }
      end
      before = hashes
      p Rutile.enable && before == hashes
    RUBY
  end

  def test_strings_that_differ_only_in_length_or_in_one_byte
    assert_prints_only "true\n", succeed("-rrutile", "-e", <<~'RUBY')
      texts = [*0..26].product(["a", "\0", "\xff"]).flat_map do |size, filler|
        [filler * size, *Array.new(size) { |at| (filler * size).b.tap { it.setbyte(at, 98) } }]
      end
      hashes = -> { texts.flat_map { [it.hash, it.b.hash, String.new(it, capacity: 999).hash, it.hash] } }
      before = hashes.call
      p Rutile.enable && before == hashes.call
    RUBY
  end

  def test_the_table_of_a_case
    taken_in_both_tiers(<<~'RUBY', :switch)
      def kind(text) = case text when "a", "" then 1 when "\u00e9", :a, 2 then 2 when "a long literal, for a change" then 3 end
      texts = ["a", "a".b, "b", "", "".encode("UTF-16LE"), "\u00e9", "\u00e9".b, Class.new(String).new("a"), :a, 2.0]
      20.times { p [*texts, "a long literal, for a change"].map { kind(it) } }
    RUBY
  end

  def test_keys_that_die_and_return_stay_unique
    same_as_interpreter(<<~'RUBY').counted(*SETS, :rb_str_hash)
      def intern(range) = range.flat_map { [-"text#{it}", "name#{it}".to_sym, -"text#{it}".b] }
      kept = intern(0..500)
      12.times do |round|
        made = intern(0..(round * 1500))
        round == 7 ? GC.compact : GC.start(immediate_sweep: round.even?, full_mark: round % 3 == 0)
        again = intern(0..(round * 2000))
        p [made, kept].map { |all| all.zip(again).all? { |one, other| other.nil? || one.equal?(other) } }
      end
      show { "\xff".to_sym }
    RUBY
  end

  def test_ractors_take_over_the_same_sets
    same_as_interpreter(<<~'RUBY').counted(*SETS)
      Warning[:experimental] = false
      def intern = Array.new(3000) { "name#{it}".to_sym }
      3.times { intern; GC.start }
      kept = intern
      p Array.new(2) { Ractor.new { intern } }.map { it.value == kept }
    RUBY
  end
end
