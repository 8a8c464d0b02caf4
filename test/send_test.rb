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
