# frozen_string_literal: true

require_relative "test_helper"

# Rutile keeps the collector out of its slow mode, and otherwise leaves it alone.
class PoolsTest < RutileTest
  # A large heap with holes in it. `churn` makes a large String for every so many small objects, and returns its costs.
  HEAP = <<~RUBY
    KEPT = Array.new(Integer(ARGV[0])) { |n| [n] }.select { |(n)| n % 3 > 0 } + Array.new(400) { "x" * 500 }.each_slice(20).map(&:first)
    3.times { GC.start }
    def costs = [GC.count, GC.stat_heap(4, :force_major_gc_count), GC.stat(:heap_allocated_pages)]
    def churn(rounds, small)
      before = costs
      rounds.times { small.times { |n| $last = [n] }; "x" * 500 }
      costs.zip(before).map { |now, was| now - was }
    end
    churn(16_000, 500)
  RUBY
  # That of the largest pool, from among the collector's parameters.
  FLOOR = <<~RUBY.freeze
    IMAGE = File.foreach("/proc/self/maps").find { it.include?(#{File.realpath(Build::IMAGE).dump}) }.hex
    def floor = File.binread("/proc/self/mem", 8, IMAGE + Integer(ARGV[1]) + 4 * 8).unpack1("Q")
  RUBY
  CREEP = "#{HEAP}puts churn(8000, 500)".freeze
  # Whether a given heap falls into the slow mode depends on the build of Ruby.
  SIZES = %w[600000 700000 800000 900000].freeze
  HAS_SLOW_MODE = SERIES != "3.4"
  UNTUNED = { "RUTILE_OPTS" => "--no-gc-tuning" }.freeze
  DEFAULTS = ENV.keys.grep(/\ARUBY_GC_/).to_h { |name| [name, nil] }.freeze

  def test_a_pool_that_is_hardly_used_forces_no_collections_and_takes_no_pages
    collections, forced, pages = costs(CREEP, size: HAS_SLOW_MODE ? slow_size(UNTUNED) : SIZES.first)
    assert_operator collections, :>, 4
    assert_equal [0, 0], [forced, [pages, 0].max]
  end

  def test_the_option_leaves_the_collector_alone
    needs_slow_mode
    refute_nil slow_size(UNTUNED)
  end

  def test_any_collector_variable_does_too
    needs_slow_mode
    refute_nil slow_size("RUBY_GC_HEAP_GROWTH_FACTOR" => "1.8")
  end

  def test_a_pool_that_comes_into_use_has_its_floor_back
    needs_slow_mode
    program = "#{HEAP}#{FLOOR}puts floor, churn(200_000, 5).first, floor, GC.stat(:heap_allocated_pages)"
    floors_before, (collections, untuned), floors_after, pages = [{}, UNTUNED].map { costs(program, _1) }.transpose
    assert_equal [[100, 10_000], [10_000, 10_000]], [floors_before, floors_after]
    # A heap that has crept further collects more seldom.
    assert_operator collections, :<=, untuned + 3 if pages.last < pages.first * 1.04
  end

  private

  def needs_slow_mode = (skip "this collector has no slow mode" unless HAS_SLOW_MODE)

  def slow_size(env) = SIZES.find { |size| costs(CREEP, env, size:)[1].positive? }

  # Collections, forced major collections, and pages gained.
  def costs(program, env = {}, size: SIZES.first)
    run = succeed("-rrutile/enable", "-e", program, size, Build.offset_of("gc_params").to_s, env: DEFAULTS.merge(env))
    run.out.split.map { |count| Integer(count) }
  end
end
