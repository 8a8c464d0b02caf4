# frozen_string_literal: true

require "test_helper"

class ReportTest < RutileTest
  def test_exits_to_the_interpreter
    assert_finding "Exits to the interpreter", %r{-e:2 in once: a /\.\.\./o}, <<~'RUBY'
      $word = "a"
      def once = /#{$word}/o
      once
    RUBY
  end

  def test_exits_from_optimized_code
    assert_finding "Exits from optimized code", /-e:2 in add: an Integer outgrew 62 bits/, <<~RUBY
      def add(a) =
        a + 1
      50.times { method(:add).call(it) }
      method(:add).call(2**62 - 1)
    RUBY
  end

  def test_invalidations
    assert_finding "Invalidations", /-e:\d in .*: it changed a method that compiled code calls/, <<~RUBY
      def one = 1
      def ask = one
      3.times { ask }
      def one = 2
    RUBY
  end

  def test_an_invalidation_by_a_c_extension_goes_to_its_require
    assert_finding "Invalidations", /-e:4 in <main>: it changed a method/, <<~RUBY
      module Digest; def self.hexencode(text) = text; end
      def ask = Digest.hexencode("a")
      3.times { ask }
      require "digest.so"
    RUBY
  end

  def test_slow_calls_are_counted
    assert_finding "Slow calls", / 7  -e:2 in pass: it passes \*\*keywords/, <<~RUBY
      def take(a:) = a
      def pass(options) = take(**options)
      7.times { pass(Hash.new(0).update(a: 1)) }
    RUBY
  end

  def test_singleton_classes_of_objects_but_not_of_modules
    assert_finding "Singleton classes", /\A.*\n +7  -e:2 in wrap: it gave an object a class of its own.*\n\z/, <<~RUBY
      module Priced; def self.all = []; end
      def wrap = Object.new.extend(Priced)
      7.times { wrap }
    RUBY
  end

  def test_a_place_is_one_line_and_outlives_its_code
    assert_finding "Slow calls", /odd\?name\.rb:41 in pass: /, <<~'RUBY'
      def take(a:) = a
      eval("def pass(options) = take(**options)", nil, "odd\nname.rb", 41)
      pass(Hash.new(0).update(a: 1))
      Object.remove_method(:pass)
      GC.compact
    RUBY
  end

  def test_what_is_kept_for_the_report_is_bounded_and_the_commonest_stays
    env = { "RUTILE_OPTS" => "--call-threshold=1 --stats --trace-exits" }
    run = succeed("-rrutile/enable", "-e", <<~'RUBY', env:)
      def take(a:) = a
      def pass(options) = take(**options)
      99.times { pass(Hash.new(0).update(a: 1)) }
      kept = Array.new(5000) { eval("-> { /\#{1}/o }").tap(&:call) }
      p RubyVM::YJIT.exit_locations[:samples], Rutile.stats[:exit_once]
    RUBY
    assert_equal "4096\n5000\n", run.out
    assert_match(/ 99  -e:2 in pass: /, run.err)
  end

  private

  def assert_finding(heading, finding, program)
    env = { "RUTILE_OPTS" => "--call-threshold=1 --opt-threshold=10 --sync --stats" }
    report = succeed("-rrutile/enable", "-e", program, env:).err
    assert_empty report.sub(PRINTED_STATS, "")
    assert_match(/^  Tier 1: [\d.]+ ms, \d+ KiB of code\n  Tier 2: [\d.]+ ms/, report)
    assert_match finding, report[/^  #{heading}:\n(?: +\d+  .*\n)+/].to_s
  end
end
