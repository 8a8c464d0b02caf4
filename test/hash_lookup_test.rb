# frozen_string_literal: true

require "test_helper"

class HashLookupTest < RutileTest
  # Pairs without a table, a table that is scanned, and one that is hashed.
  TABLES = <<~RUBY
    def look(hash, key) = [hash[key], hash.key?(key), hash.fetch(key, :none), (hash.fetch(key) rescue $!.class)]
    def tables(hash = {}) = [0, 10, 40].map { |size| hash.dup.tap { |copy| size.times { copy[it + 100] = it } } }
    def check(hashes, *keys) = hashes.each { |hash| show { keys.map { look(hash, it) } } }
    40.times { look({ a: 1 }, :a); look({ "a" => 1 }, "a") }
  RUBY

  def test_deleted_keys
    in_both_tiers(<<~RUBY)
      hashes = tables({ a: 1, "b" => nil, 0 => false, "made".succ.to_sym => 4 })
      [:itself.to_proc, proc { it.delete("b") }, proc { it.shift }, proc { it[:a] = 5 }, proc { it.clear }].each do |change|
        check(hashes.each(&change), :a, "b", 0, 0.0, "made".succ.to_sym, 105, nil)
      end
    RUBY
  end

  def test_encodings
    in_both_tiers(<<~'RUBY')
      keys = ["a", "a".b, "\u00e9", "\u00e9".b, "", "".encode("UTF-16LE"), "ab", "ab".dup.force_encoding("UTF-16LE")]
      keys.each { check(tables({ it => 1 }), *keys) }
    RUBY
  end

  def test_defaults_and_identity
    in_both_tiers(<<~RUBY)
      key = "a".freeze
      check(tables({}.compare_by_identity).each { it[key] = 1 }, key, key.dup, 105, :a)
      check(tables(Hash.new(7)) + tables(Hash.new { |_, missing| [missing] }), :a, "a", 105)
      check(tables.each { def it.default(_) = :own } + tables(Class.new(Hash) { def default(_) = :heir }.new), :a)
      class Hash; def default(_) = :redefined; end
      check(tables, :a, "a")
    RUBY
  end

  def test_redefined_equality
    in_both_tiers(<<~RUBY)
      check(tables({ Class.new(String) { def hash = 1 }.new("a") => 1 }), "a")
      hashes = tables({ "a" => 1, 1 => 2 })
      class String; def eql?(_) = false; def hash = 0; end
      check(hashes, "a", "b", 1)
    RUBY
  end

  # `tally` keeps the String itself, where `[]=` would keep a copy. Each key has its own chance to hash as it did.
  def test_a_key_that_changed_and_was_then_frozen
    in_both_tiers(<<~'RUBY')
      found = Array.new(20) do |n|
        hash = [key = +"a"].tally
        (key << n.to_s).freeze
        look(hash, "a#{n}")
      end
      show { found.tally.max_by(&:last).first }
    RUBY
  end

  private

  def in_both_tiers(program)
    same_as_interpreter(TABLES + program).counted("Hash#key?", "Hash#fetch")
    optimized(TABLES + program)
  end
end
