# frozen_string_literal: true

require "test_helper"

# Each program runs in the interpreter, which reaches the replacements, and in both tiers, which have rows of their own.
class HashesTest < RutileTest
  KEYS = <<~'RUBY'
    Like = Struct.new(:hash) { def eql?(other) = (print("eql "); super) }
    class Text < String; end
    def keys = [*0..5, *:a..:f, *"a".."f", nil, true, false, 1.5, "made".succ.to_sym, "\u00e9", "\u00e9".b, "a".b,
                "long" * 30, ("old" * 20).freeze, Text.new("b"), "", "".encode("UTF-16LE"), [1], 2**70]
    def sizes = [0, 1, 7, 8, 9, 15, 16, 17, 40, 300].map { |size| (100...100 + size).to_h { [it, it] } }
  RUBY

  def test_any_series_of_writes_and_deletions
    everywhere(<<~RUBY, :rb_hash_aset, :rb_hash_aref, :rb_hash_delete_entry, :rb_hash_has_key, :rb_hash_lookup2)
      def step(hash, key, n) = [(n % 5 < 2 ? hash.delete(key) : hash[key] = n), hash[key], hash.key?(key), hash.size]
      random = Random.new(1)
      [keys, keys.first(9), keys.grep(String)].product([{}, {}.compare_by_identity, *sizes.last(5)]) do |pool, start|
        hash = start.dup
        seen = Array.new(300) { step(hash, pool.sample(random:), random.rand(100)) }
        p seen, hash, hash.keys.map(&:frozen?), hash.slice(*pool), hash.except(*pool), hash.dup.rehash == hash
      end
    RUBY
  end

  def test_merging_and_copying
    everywhere(<<~RUBY, :rb_hash_merge, :rb_hash_update, :rb_hash_dup, :m_core_hash_merge_kwd)
      def mix(one, two) = [one.merge(two), one.dup.update(two), { **one, **two }, one.merge(two) { |*all| all }, one.compact]
      odd = [Hash.new(1), Hash.new { 2 }, { a: 1 }.compare_by_identity, {}.compare_by_identity, Class.new(Hash)[1, 2],
             { a: 1 }.freeze, { a: 1 }.tap { it.instance_variable_set(:@x, 1) }, Hash.ruby2_keywords_hash({ a: 1 })]
      all = sizes.first(9) + odd + [keys.to_h { [it, 1] }, [+"b", :c].tally, sizes[8].tap { it.shift }]
      facts = ->(it) { [it, it[:no], it.frozen?, it.compare_by_identity?, it.instance_variables, Hash.ruby2_keywords_hash?(it)] }
      all.product(all) { |one, two| p mix(one, two).map(&facts) }
      show { {}.freeze.update({}) }
      show { {}.merge(1) }
    RUBY
  end

  def test_literals_and_distinct_items
    everywhere(<<~RUBY, :rb_hash_bulk_insert, :rb_hash_resurrect, :rb_hash_new, :rb_hash_add_new_element)
      def small(one, two) = [{}, { a: 1 }, { a: one, "b" => two, 3 => 1.5 * 3 }, { one => 1, a: 2.to_s, two => 3 }]
      def large(one, two) = { 0 => 0, one => 1, a: 2, b: 3, c: 4, d: 5, e: 6, two => 7, f: 8, g: 9 }
      def gather(**all) = all
      keys.product(keys) { |one, two| p small(one, two), large(one, two), gather(one:, two:).slice(:two) }
      p (keys * 2).uniq, keys | keys
    RUBY
  end

  def test_frozen_and_busy_hashes_refuse
    everywhere(<<~RUBY, :rb_hash_aset)
      def put(hash, key) = hash[key] = 0
      def drop(hash, key) = hash.delete(key)
      sizes.drop(1).each do |hash|
        [100, :new, +"new"].each { |key| show { hash.each_key { put(hash, key) }.size } }
        show { hash.each_key { hash.update(other: 1) } }
        show { hash.dup.then { |copy| copy.each_key { drop(copy, it + 1) } } }
        hash.freeze
        [100, :new].each { |key| show { put(hash, key) }; show { drop(hash, key) } }
      end
    RUBY
  end

  def test_keys_with_like_codes_are_asked
    everywhere(<<~RUBY, :rb_hash_aset)
      def put(hash, key) = hash[key] = hash.size
      [{}, *sizes.last(2)].each { |hash| 3.times { [Like.new(:a.hash), :a, Like.new(:a.hash)].each { p put(hash, it) } } }
    RUBY
  end

  def test_the_collector_hears_of_what_is_stored
    everywhere(<<~'RUBY', :rb_hash_aset)
      def fill(hash, n) = (hash["k#{n}"] = "v#{n}"; hash.merge({ n => [n] }).dup)
      kept = Array.new(3) { {} }
      4.times { GC.start }
      GC.stress = 1
      copies = Array.new(60) { fill(kept[it % 3], it) }
      GC.stress = false
      GC.verify_internal_consistency
      GC.compact
      p kept, copies
    RUBY
  end

  def test_dup_calls_what_the_program_has_defined
    taken_in_both_tiers(<<~RUBY, "Kernel#dup")
      def copy(hash) = hash.dup
      30.times { p copy({ a: it }) }
      class Hash; def initialize_copy(_) = store(:own, 1); end
      p copy({ a: 1 })
    RUBY
  end

  private

  def everywhere(program, *replaced)
    same_as_interpreter(KEYS + program, "--call-threshold=1000000000").counted(*replaced)
    same_as_interpreter(KEYS + program)
    same_as_interpreter(KEYS + program, "--opt-threshold=10 --sync")
  end
end
