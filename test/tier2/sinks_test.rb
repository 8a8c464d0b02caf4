# frozen_string_literal: true

require "test_helper"

class Tier2SinksTest < RutileTest
  def test_min_by_and_max_by_compare_any_keys
    in_both_tiers(<<~RUBY, %w[min_by max_by])
      class Loud; def <=>(_) = (p caller(0, 4); 0.5); end
      class Text < String; def <=>(_) = -1; end
      [[], [nil], [1, 1, 1], [0.0, -0.0], [1, 0.5, 2**70], [1.0, 0.0 / 0], [0.0 / 0, 1.0], [1, nil], [nil, nil],
       %w[b a c], ["a", Text.new("b")], [[2], [1]], [Loud.new, Loud.new], [1e300, 1e-300]].each { check(it) }
      [Integer, Float, String].each { it.prepend(Module.new { def <=>(other) = -super }) }
      [[1, 2], [1.0, 2.0], %w[a b]].each { check(it) }
    RUBY
  end

  def test_min_by_and_max_by_learn_what_their_keys_are
    [0.5, 5, "5"].map(&:inspect).each do |key|
      optimized(<<~RUBY).counted(:template)
        def run(keys) = [keys.each_index.to_a.min_by { keys[it] }, [0, 1, 2].max_by { keys[it] }]
        40.times { run([2, 1, 3]) }
        show { Array.new(3000) { run([#{key} * 2, #{key}, #{key} * 2].rotate(it)) }.uniq }
        [[0.0, -0.0, 0.0], [1.5, 0.0 / 0, 1.5], [1, 1.0, 2], [1e300, 2.0, 1e-300], [FIXNUM_MIN, FIXNUM_MAX, 0]].each { |keys| show { run(keys) } }
      RUBY
    end
  end

  def test_partition_sorts_by_any_result
    in_both_tiers(<<~RUBY, %w[partition])
      [[], [nil, false], [0, nil, "a"], [*1..40].map(&:odd?)].each { check(it) }
    RUBY
  end

  def test_partition_makes_its_pair_under_its_own_frame
    optimized(<<~RUBY).counted(:template)
      require "objspace"
      def run(now) = [1, 2].partition { ObjectSpace.trace_object_allocations_start if now; it > 1 }
      40.times { run(false) }
      show { Array.new(40) { ObjectSpace.allocation_method_id(run(true)) }.uniq }
    RUBY
  end

  def test_flat_map_and_filter_map_take_any_result
    in_both_tiers(<<~RUBY, %w[flat_map collect_concat filter_map])
      class Like; def initialize(list) = @list = list; def to_ary = (p caller(0, 4); @list); def inspect = "like"; end
      [[nil, false], [[1, [2]], []], [Like.new([1]), Like.new(nil)], [Like.new(1)], [Class.new(Array)[1]]].each { check(it) }
    RUBY
  end

  def test_group_by_hashes_its_keys
    in_both_tiers(<<~RUBY, %w[group_by])
      class Key; def hash = (p caller(0, 4); 1); def eql?(_) = true; def inspect = "key"; end
      [[1, 1.0, 1], [+"a", +"a"], [Key.new, Key.new], [*1..20, 1], [BasicObject.new], [nil, false]].each { check(it) }
      class Hash; def default(key) = key == 2 ? [:default] : nil; end
      check([1, 2, 2])
    RUBY
  end

  def test_sum_starts_from_any_value
    in_both_tiers(<<~RUBY, ["sum(0)", "sum(0.0)", "sum(-0.0)", "sum(FIXNUM_MAX)", "sum(1r)"])
      [[], [-0.0], [0.1] * 10, [1, 0.1, 1r, 2**70], [1e100, 1.0, -1e100], [1.0 / 0, -1.0 / 0], [1, nil]].each { check(it) }
    RUBY
  end

  def test_a_sum_of_floats_that_is_sometimes_empty_stays_a_template_in_every_region
    counters = optimized(<<~RUBY).counted(:template)
      Load = Struct.new(:weight)
      def weigh(list) = list.sum(&:weight)
      def one(list) = weigh(list) + 1
      def other(list) = weigh(list) + 2
      LISTS = [[Load.new(0.1)] * 3, []]
      [0, 1].each { |n| show { Array.new(9000) { [method(:one).(LISTS[it & n]), method(:other).(LISTS[it & n])] }.uniq } }
    RUBY
    counters.counted(deopt_iterator: ..100, native_insn_count: ..1_000_000)
  end

  def test_a_sum_of_integers_that_turns_to_nan_while_guards_fail
    optimized(<<~RUBY, "--fail-guards=100").counted(:template)
      b = 12
      $v = v = [9, 7]
      200.times do |i|
        (b = Float::NAN) if i % 4 == 1
        p([v.count { |e| i.even? }, v.sum { |e| e + b }])
      end
    RUBY
  end

  def test_the_block_changes_the_array_or_leaves
    %w[filter_map flat_map group_by min_by max_by partition].each do |name|
      optimized(<<~RUBY).counted(:template, :deopt_count)
        def run(list, at) = list.#{name} { |x| (break :left if yield list) if x == at; (x % 5) * 1e200 }
        [proc { it.clear; nil }, proc { it.push(77); nil }, proc { it.shift; GC.start }, proc { true }].each do |change|
          30.times { run([*0..9], -1, &change) }
          show { [0, 4, 9].map { run([*0..9], it, &change) } }
        end
      RUBY
    end
  end

  private

  # `check(keys)` runs each of `calls` with a block that gives those keys in turn.
  def in_both_tiers(checks, calls)
    program = <<~RUBY
      #{calls.each_with_index.map { |call, n| "def run#{n}(list, keys) = list.#{call} { |i| keys[i] }" }.join("\n")}
      def check(keys) = #{calls.size}.times { |n| show { send(:"run\#{n}", [*0...keys.size], keys) } }
      #{calls.size}.times { |n| 40.times { send(:"run\#{n}", [0, 1, 2], [2, 1, 3]) } }
      #{checks}
    RUBY
    same_as_interpreter(program).counted(:iterator)
    optimized(program).counted(:template)
  end
end
