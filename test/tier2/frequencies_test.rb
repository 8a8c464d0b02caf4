# frozen_string_literal: true

require "test_helper"

class Tier2FrequenciesTest < RutileTest
  def region_of(name, program)
    dump = with_rutile(program, "--opt-threshold=1000 --sync --dump-ir").err
    dump[/^region #{name}\b.* after lowering\n(?:(?!region ).*\n)*/].tap { refute_nil it }
  end

  def test_the_commonest_class_is_tested_first
    region = region_of("\\S*measure", <<~RUBY)
      class Seldom; def size = 1; end
      class Often; def size = 2; end
      def measure(thing) = thing.size
      measure(Seldom.new)
      often = Often.new
      1100.times { measure(often) }
    RUBY
    assert_equal %w[Often Seldom], region.scan(/ is =(Often|Seldom)/).flatten.uniq
  end

  def test_a_rare_arm_is_cold_and_inlines_nothing_large
    program = <<~RUBY
      def long(n) = #{Array.new(12) { "n * #{it + 2}" }.join(" + ")}
      def choose(n) = n % PERIOD == 7 ? long(n) : n
      500.times { long(it) }
      (0..1100).each(&method(:choose))
    RUBY
    rare, usual = [200, 8].map { region_of("\\S*choose", program.sub("PERIOD", it.to_s)) }
    assert_match(/ cold\n(?:  .*\n)*.*call_ruby/, rare)
    refute_match(/call_ruby/, usual)
  end

  def test_what_follows_a_loop_is_not_rare_for_its_being_left_seldom
    counters = same_as_interpreter(<<~RUBY, "--opt-threshold=1000 --sync")
      def run(i = 0) = (i += 1 while i < 300; i * 2)
      show { Array.new(40) { run }.sum }
    RUBY
    counters.counted(:optimized_region_count, rare_arm: 0)
  end
end
