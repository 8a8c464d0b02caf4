# frozen_string_literal: true

require "test_helper"

# Calls that need less than the VM's set-up, each in tier 1 and in a region.
class LightCallTest < RutileTest
  def test_keywords_that_are_empty_until_they_are_not
    taken_in_both_tiers(<<~RUBY, :empty_keywords)
      def takes(a, b: 2, **rest) = [a, b, rest]
      def plain(*all) = all
      def on(...) = takes(...)
      PAIR = proc { |a, b| [a, b] }
      def pass(list, options) = [takes(1, **options), plain(*list, **options), on(1, **options), list.first(**options), PAIR.call(list, **options)]
      60.times { pass([1, 2], {}) }
      [{}, nil, { b: 3 }, { "c" => 4 }, {}].product([[1, 2], [Hash.ruby2_keywords_hash({ x: 1 })]]) { |options, list| show { pass(list, options) } }
    RUBY
  end

  def test_super_in_a_block
    taken_in_both_tiers(<<~RUBY, :super)
      class Base; def go(n) = [n, block_given? && yield, caller(0, 3)]; def other(n) = :other; end
      class Child < Base; def go(n) = [1].map { $block = proc { super(n) }; 2.then { $block.call } }; end
      60.times { Child.new.go(it) { :block } }
      show { Child.new.go(1) { :block } }
      show { Object.new.instance_exec(&$block) }
      show { Child.new.instance_exec(&$block) }
      Child.define_method(:other, &$block)
      show { Child.new.other }
      Child.include(Module.new { def go(n) = :between })
      show { Child.new.go(2) }
    RUBY
  end

  def test_fetch_with_a_block
    taken_in_both_tiers(<<~RUBY, :iterator).counted(:template)
      def get(hash, key) = hash.fetch(key) { |missing| missing == :out ? (break :broke) : missing == :bad ? raise("bad") : [missing, caller(0, 3)] }
      100.times { get({ a: 1 }, it.odd? ? :a : :b) }
      [:a, :b, "c", [1, 2], :out, :bad].each { |key| show { get({ a: 1 }, key) } }
    RUBY
  end

  def test_keys_and_values
    taken_in_both_tiers(<<~RUBY, :iterator)
      def walk(hash) = [].tap { |seen| hash.each_key { |a, b| seen << [a, b] }.each_value { |a| seen << a; hash[:new] = 1 if a == :grow } }
      60.times { walk({ a: 1 }) }
      [{ [1, 2] => [3, 4] }, {}, { a: :grow }].each { |hash| show { walk(hash) } }
    RUBY
  end

  def test_a_set_whose_members_only_hash_like_the_key
    taken_in_both_tiers(<<~RUBY, :c_call)
      Like = Struct.new(:hash)
      SET = Set[Class.new(String).new("a"), "b", *["c", 7, :d].map { Like.new(it.hash) }]
      def has(key) = [1, key, [SET.include?(key), 2, 3]]
      60.times { has("b") }
      ["a", "b", "c", 7, :d].each { |key| show { has(key) } }
    RUBY
  end

  def test_the_variables_of_a_module
    taken_in_both_tiers(<<~'RUBY', :module_ivar_read)
      class Settings; @first = 1; class << self; attr_accessor :first, :second; def both = [@first, @second]; end; end
      class Local < Settings; end
      def look = [Settings.first, Settings.both, Local.both, Settings.new.singleton_class.both]
      60.times { look }
      changes = [-> { Settings.second = 2 }, -> { Local.first = 3 }, -> { 90.times { Settings.instance_variable_set("@v#{it}", it) } },
                 -> { Settings.remove_instance_variable(:@first) }, -> { GC.compact }, -> { Settings.first = 4 }, -> { Settings.freeze }]
      changes.each { |change| change.call; 30.times { look }; p look }
    RUBY
  end

  def test_interpolating_and_appending
    taken_in_both_tiers(<<~'RUBY', "String#<<")
      def both(a, b) = ["#{a}#{b}", "<#{a}>", String.new(a, capacity: 900) << b, (+a.dup).then { it << it }].map { [it, it.encoding, it.valid_encoding?, it.ascii_only?] }
      60.times { both("a", "b") }
      parts = ["", "a", "\u00e9", "\xc3", "\xa9", "\xff".b, "a".b, "a".encode("US-ASCII"), "a".encode("UTF-16LE"), "x" * 700]
      parts.product(parts) { |a, b| show { both(a, b) } }
    RUBY
  end

  def test_an_allocation_tracer_sees_the_methods_that_allocate
    taken_in_both_tiers(<<~RUBY, "Integer#to_s")
      require "objspace"
      def make(n) = [n.to_s, :a.to_s, "a".b]
      60.times { make(it) }
      ObjectSpace.trace_object_allocations { p make(1).map { ObjectSpace.allocation_method_id(it) } }
    RUBY
  end
end
