# frozen_string_literal: true

require "test_helper"

# `**options` with keys that a site has seen before.
class KeywordSplatTest < RutileTest
  def test_the_callee_cannot_tell
    taken_in_both_tiers(<<~RUBY, :spread_keywords)
      def named(n, a: 0, b: 0) = [n, a, b]
      def rest(*list, a: 0, **more) = [list, a, more.merge!(z: 1), more.class, more.default, more.compare_by_identity?]
      def plain(n, hash = :none) = [n, hash, hash.frozen?, hash.class, (hash.default if Hash === hash)]
      def anonymous(hash, **) = (hash[:late] = 1 unless hash.frozen?; rest(**))
      CALLS = [-> { named(1, **it) }, -> { rest(*[1, { c: 1 }], **it) }, -> { plain(1, **it) }, -> { {}.merge(**it) },
               -> { anonymous(it, **it) }, -> { send(:named, 1, **it) }, -> { Data.define(:a, :b).new(**it).to_h }]
      others = [{ b: 1, a: 2 }, { a: 1 }, { a: 1, c: 2 }, { "a" => 1, b: 2 }, {}, { a: 1, b: 2 }.freeze,
                Hash.new(5).update(a: 1, b: 2), Hash.new { 1 }.update(a: 1, b: 2), { a: 1, b: 2 }.compare_by_identity,
                { c: 1, a: 1, b: 2 }.tap { it.delete(:c) }, Hash.ruby2_keywords_hash({ a: 1, b: 2 }),
                Class.new(Hash) { def self.inspect = "Sub" }.new.update(a: 1, b: 2)]
      CALLS.each do |call|
        30.times { call.({ a: it, b: 2 }) }
        others.each { |hash| show { copy = hash.clone; [call.(copy), copy] } }
      end
    RUBY
  end

  def test_a_copy_keeps_instance_variables
    taken_in_both_tiers(<<~RUBY, :spread_keywords)
      def take(**options) = options.instance_variables
      def pass(hash) = take(**hash)
      [{ a: 1 }, {}].each do |usual|
        30.times { pass(usual) }
        show { [pass(usual.dup.tap { it.instance_variable_set(:@x, 1) }), pass(usual.dup.freeze)] }
      end
    RUBY
  end
end
