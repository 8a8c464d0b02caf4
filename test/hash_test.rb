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
end
