# frozen_string_literal: true

require "test_helper"

# `send` with any name, and the splats that it expands, each in tier 1 and in a region.
class SendTest < RutileTest
  def test_send_with_any_name
    taken_in_both_tiers(<<~RUBY, :any_name)
      class Target
        attr_reader :seen
        def none = caller(0, 2)
        def some(a, b = 2) = [a, b, block_given? && yield]
        def keys(a = 0, b: 1) = [a, b]
        def on(...) = keys(...)
        def a_name_of_16_byte(*all) = all << :changed
        private def hidden(*all) = all
        protected def guarded(*) = :guarded
        def inspect = "target"
        def method_missing(name, *) = name == :absent ? :missing : super
      end
      module Refined; refine(Target) { def guarded(*) = :refined }; end
      using Refined
      def pass(to, name, list) = [to.send(name, *list), to.__send__(name, *list) { :block }, list]
      def one(to, name, &) = to.send(name, 1, &)
      names = %w[seen none some keys on a_name_of_16_byte hidden guarded absent unknown itself].flat_map { [it, it.to_sym] }
      lists = [[], [1], [1, 2], [*1..8], [*1..9], [Hash.ruby2_keywords_hash({ b: 5 })], nil, 1..2]
      all = proc { (names + ["none\\0", "\\xff", 1]).product(lists) { |name, list| show { pass(Target.new, name, list) }; show { one(Target.new, name) { 3 } } } }
      2.times(&all)
      class Target; def some(*) = :again; undef none; private :send; end
      all.call
      class Target; def send(*) = :own; end
      all.call
    RUBY
  end

  def test_send_with_a_name_and_its_arguments_in_one_splat
    taken_in_both_tiers(<<~RUBY, :any_name)
      class Target
        20.times { |n| class_eval "def m\#{n}(\#{%w[a b c].first(n % 4).join(", ")}) = [\#{n}, *local_variables.map { binding.local_variable_get(it) }]" }
        def keys(a: 1) = a
        def run(list) = [send(*list), send(list[0]), send(list[0], list[1])]
        def run_one(list) = send(*list)
        def inspect = "target"
      end
      calls = Array.new(20) { [:"m\#{it}", *[1, { a: 2 }, 3].first(it % 4)] }
      odd = [[], [1], ["m0"], [:m1], [:keys, { a: 2 }], [:keys, Hash.ruby2_keywords_hash({ a: 2 })], [:m1, Hash.ruby2_keywords_hash({})], nil]
      all = proc { (calls + odd).each { |list| show { Target.new.run_one(list) }; show { Target.new.run(list) } } }
      3.times(&all)
      class Target; def m1(a) = :again; undef m0; end
      2.times(&all)
      class Target; def send(*) = :own; end
      all.call
    RUBY
  end

  def test_a_member_is_read_for_any_receiver
    taken_in_both_tiers(<<~RUBY, :dynamic_call)
      kinds = Array.new(14) { |n| (n.odd? ? Struct.new(*(1..n * 9).map { :"m\#{it}" }, :a) : Data.define(*(0...n).map { :"m\#{it}" }, :a)) }
      kinds.each_with_index { |kind, n| Object.const_set(:"Kind\#{n}", kind) }
      records = kinds.map { |kind| kind.new(*kind.members.map(&:to_s)) }
      def read(record) = record.a
      3.times { show { [records.map { read(it) }, records.sort_by(&:a).size, records.map { it.public_send(:a) }] } }
      records.each { |record| show { record.a(1) }; show { record.public_send(:a, 1) } }
      kinds[13].send(:private, :a)
      records.each { |record| show { read(record) } }
    RUBY
  end

  def test_send_shares_a_splat_with_a_method_that_only_passes_it_on
    taken_in_both_tiers(<<~RUBY, :any_name)
      def got(*all) = all
      def dots(...) = ($list << :late; got(...))
      def star(*) = ($list << :late; got(*))
      def named(*all) = ($list << :late; got(*all))
      def pass(name, list) = send(name, *list)
      60.times { %w[dots star named].each { |name| p pass(name, $list = []), pass(name, $list = [1]) } }
    RUBY
  end
end
