# frozen_string_literal: true

require "test_helper"

# Splats where the interpreter has ways of its own: arity errors, marked hashes and shared arrays.
class SplatTest < RutileTest
  # With a splat, the interpreter's message does not always give the true count.
  def test_too_many_arguments_before_a_splat_are_counted_as_the_interpreter_counts_them
    calls = ["to.send(name, 1, 2, 3, 4, *list)", "to.send(name, 1, 2, *list) { 1 }", "to.send(name, *list)",
             "to.public_send(name, 1, 2, 3, 4, *list)", "to.method(name).call(1, 2, 3, 4, *list)",
             "to.two(1, 2, 3, 4, *list)", "to.seen(1, 2, *list)", "to.on(name, 1, 2, 3, 4, *list)",
             "to.made(1, 2, 3, 4, *list)", "STRICT.call(1, 2, 3, 4, *list)", "to.give(list, &STRICT)"]
    taken_in_both_tiers(<<~RUBY, :any_name)
      STRICT = ->(a) { a }
      class Target
        attr_accessor :seen
        def none = 0
        def two(a, b) = 2
        def some(a = 1) = a
        def last(a = 1, b) = b
        def keys(a, b: 1) = b
        def rest(*all) = all
        define_method(:made) { |a| a }
        def on(name, ...) = send(name, ...)
        def give(list) = yield(1, 2, 3, 4, *list)
      end
      #{calls.inspect}.each do |call|
        pass = eval("->(to, name, list) { \#{call} }")
        cases = %w[seen seen= none two some last keys rest made].product([nil, [], [5], [5, 6, 7]])
        3.times { cases.each { |name, list| p((pass.(Target.new, name, list) rescue $!.message)) } }
      end
    RUBY
  end

  MARKED_HASHES = <<~RUBY
    def none = :none
    def one(a) = [a, Hash === a && Hash.ruby2_keywords_hash?(a)]
    def some(a = 5) = [a, Hash === a && Hash.ruby2_keywords_hash?(a)]
    def keys(a = 5, b: 1) = [a, b]
    LASTS = [1] * 60 + [{ b: 2 }, Hash.ruby2_keywords_hash({}), Hash.ruby2_keywords_hash({ b: 2 })] * 2
  RUBY

  def test_send_with_a_marked_hash_before_an_empty_splat
    taken_in_both_tiers(MARKED_HASHES + <<~RUBY, :any_name)
      def pass(name, last, list) = send(name, last, *list)
      LASTS.product(%w[none one some keys]) { |last, name| show { pass(name, last, []) } }
    RUBY
  end

  def test_a_call_with_a_marked_hash_before_an_empty_splat
    taken_in_both_tiers(MARKED_HASHES + <<~RUBY, :splat)
      def to_one(last, list) = one(last, *list)
      def to_some(last, list) = some(last, *list)
      def on(last, ...) = one(last, ...)
      def to_on(last, list) = on(last, *list)
      def to_block(last, list) = yield(last, *list)
      LASTS.each do |last|
        show { to_one(last, []) }
        show { to_some(last, []) }
        show { to_on(last, []) }
        show { to_block(last, []) { |a| one(a) } }
      end
    RUBY
  end

  def test_a_bare_rest_shares_a_splatted_array_where_the_interpreter_does
    signatures = ["*", "a, *", "a = 0, *", "*, z", "*, **", "*, k: 1", "*, **nil", "*, &", "a, ..."]
    calls = ["m(*list)", "m(0, *list)", "m(*list, **{})", "m(0, *list, **nil)", "m(*list, *list)", "via(*list)",
             "on(*list)", "send(:m, *list)", "send(*[:m], *list)", "m(*list) { 1 }"]
    taken_in_both_tiers(<<~RUBY, :splat)
      def got(*items) = items
      #{signatures.inspect}.product(#{calls.inspect}, [[], [1], [1, 2]]) do |signature, call, items|
        caller = Class.new { class_eval <<~BODY }.new
          def m(\#{signature}) = (@list << :late; got(\#{signature.end_with?("...") ? "..." : "*"}))
          def via(*) = m(*)
          def on(...) = m(...)
          def call(list) = (@list = list; \#{call})
        BODY
        p [signature, call, Array.new(40) { caller.call(items.dup) rescue $!.message }.uniq]
      end
    RUBY
  end

  def test_forwarding_a_splat_twice_to_a_method_that_changes_its_rest
    taken_in_both_tiers(<<~RUBY, :forward)
      def grow(*items) = items << :more
      def twice(...) = [grow(...).dup, grow(...)]
      def fresh(list) = twice(*list, *list)
      def led(list) = twice(0, *list)
      def keys(**options) = options.update(options.size => 1)
      def keys_twice(...) = [keys(...).dup, keys(...)]
      def fresh_keys(options) = keys_twice(**options, **options)
      p Array.new(60) { [fresh([1]), led([1]), fresh_keys({})] }.uniq
    RUBY
  end
end
