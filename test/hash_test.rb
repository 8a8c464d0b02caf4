# frozen_string_literal: true

require "test_helper"

class HashTest < RutileTest
  def test_reads_and_writes
    same_as_interpreter(<<~RUBY).counted("Hash#size", "Hash#empty?")
      def tally(hash, key) = [hash.empty?, hash[key], hash[key] = 1, hash.size]
      [{}, { a: 5 }, Hash.new(0), Hash.new { |_, key| [key] }, {}.compare_by_identity, {}.freeze].each do |hash|
        [:a, "a", 1, 1.0, nil].each { |key| show { tally(hash, key) } }
      end
    RUBY
  end

  def test_literals
    same_as_interpreter(<<~RUBY).counted("Hash#size")
      def build(a, rest) = [{}, { a: 1 }, { a => 1, b: a }, { a:, **rest }, { **rest }.size]
      [[1, { b: 2 }], [:b, {}], ["s", nil], [1, 2]].each { |a, rest| show { build(a, rest) } }
    RUBY
  end

  def test_a_key_runs_ruby_code_that_changes_a_local
    same_as_interpreter(<<~RUBY).counted("Integer#+")
      Key = Struct.new(:action) { def hash = action.call }
      def look_up(table)
        seen = 1
        key = Key.new(-> { seen = 2.5; 0 })
        [seen + 1, table[key], seen + 1]
      end
      2.times { show { look_up((1..20).to_h { |n| [n, n] }) } }
    RUBY
  end

  def test_a_default_proc_raises
    same_as_interpreter(<<~RUBY).counted("Hash#size")
      def fetch(hash) = hash.size + hash[:key]
      show { fetch({ key: 1 }) }
      show { fetch(Hash.new { raise KeyError, "absent" }) }
    RUBY
  end

  def test_looking_for_a_key
    rows = %w[Hash#key? Hash#has_key? Hash#include? Hash#fetch]
    same_as_interpreter(<<~RUBY).counted(*rows, side_exit_count: 0)
      def look(hash, key) = [hash.key?(key), hash.has_key?(key), hash.include?(key), hash.fetch(key, 0)]
      def insist(hash, key) = [hash.fetch(key) { [:block, it] }, hash.fetch(key)]
      [{ a: 1, b: nil }, {}, Hash.new(5), Hash.new { raise }, { a: 1 }.compare_by_identity].each do |hash|
        [:a, :b, :c, "a", "dynamic".dup.to_sym].each { |key| show { look(hash, key) }; show { insist(hash, key) } }
      end
    RUBY
  end

  # Small hashes compare one byte of the hash before they call `eql?`, so some of these keys will collide.
  def test_looking_for_a_key_after_symbols_compare_differently
    same_as_interpreter(<<~RUBY).counted("Hash#key?", "Hash#fetch", :invalidation_count)
      def look(hash) = [hash.key?(:a), hash.fetch(:a, false), hash.fetch(:a) { false }]
      tables = Array.new(5000) { { it**3 => true } }
      show { [look({ a: 1 }), tables.map { look(it) }.uniq] }
      class Symbol; def eql?(_) = true; end
      show { [look({ a: 1 }), tables.map { look(it) }.uniq.sort_by(&:inspect)] }
    RUBY
  end
end
