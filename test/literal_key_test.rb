# frozen_string_literal: true

require "test_helper"

# An index that is a String literal, for which Ruby 3.4 has instructions of its own.
class LiteralKeyTest < RutileTest
  PROGRAM = <<~RUBY
    def get(it) = it["key"]
    def set(it, value) = (it["key"] = value)
    class Spy
      def [](key) = [key.frozen?, key << "!"]
      def []=(key, value); p [key.frozen?, key << "?", value]; end
    end
    def tables
      [{}, { "key" => 1 }, Hash.new { |_, key| [key.frozen?, caller(0, 3)] }, {}.compare_by_identity, {}.freeze,
       Class.new(Hash).new, Spy.new, +"a key", Struct.new(:key).new(5), nil]
    end
    def try(table) = [get(table), set(table, "v"), set(table, "w"), get(table), (table.map { |k, v| [k.frozen?, v] } if Hash === table)]
  RUBY

  def test_one_kind_of_receiver_at_a_site
    10.times do |index|
      same_as_interpreter("#{PROGRAM}30.times { show { try(tables[#{index}]) } }").counted(side_exit_count: 0)
    end
  end

  def test_every_kind_at_one_site
    program = "#{PROGRAM}40.times { try({}) }; 3.times { tables.each { |table| show { try(table) } } }"
    taken_in_both_tiers(program, "Hash#[]")
  end

  def test_after_a_redefinition
    optimized(PROGRAM + <<~RUBY).counted(:invalidation_count)
      $VERBOSE = nil
      40.times { try({}) }
      class Hash
        def [](key) = [:own, key.frozen?]
        def []=(key, _); p key.frozen?; end
      end
      3.times { show { try({}) } }
    RUBY
  end
end
