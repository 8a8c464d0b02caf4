# frozen_string_literal: true

require "test_helper"

class SweepingTest < RutileTest
  KINDS = <<~RUBY
    Pair = Struct.new(:a, :b)
    Wide = Struct.new(*("a".."cz").map(&:to_sym))
    def kinds(n)
      long = "x" * 700 + n.to_s
      wide = Object.new.tap { |it| 20.times { |i| it.instance_variable_set(:"@v\#{i}", n) } }
      [Object.new, wide, n.to_s, long, long[1..], -"interned \#{n}", [n], [n] * 200, ([n] * 200).drop(1), { n => 1 },
       (0..9).to_h { [it, n] }, (0..99).to_h { [it, n] }, Pair.new(n), Wide.new(n), n..n + 1, n / 7r, 1e300 + n,
       "é\#{n}".match(/\\d/), "é\#{n}".match(/(\\d)/).tap { it.offset(1) }, -> { n }]
    end
  RUBY

  def test_the_living_are_untouched_and_every_slot_is_accounted_for
    swept(<<~RUBY)
      #{KINDS}
      kept = (0..3000).filter_map { |n| kinds(n).then { it if n % 97 == 0 } }
      [{ full_mark: false }, { immediate_sweep: false }, { immediate_mark: false }, {}].each do |how|
        GC.start(**how)
        300.times { kinds(it) }
        GC.verify_internal_consistency
      end
      GC.start
      p kept.map { it[2..-2] }.inspect.sum, kept.sum { it.last.call }
      p GC.stat.then { it[:total_allocated_objects] - it[:total_freed_objects] - it[:heap_final_slots] - it[:heap_live_slots] }
    RUBY
  end

  def test_whatever_a_table_lists_is_taken_out_of_it
    swept(<<~RUBY)
      #{KINDS}
      $VERBOSE = nil
      ObjectSpace._id2ref(self.object_id)
      $finalized = 0
      count = proc { $finalized += 1 }
      open = ->(n) { kinds(n).reject(&:frozen?) }
      ids = Array.new(100) { |n| kinds(n).map(&:object_id) }.flatten
      100.times { |n| open[n].each { ObjectSpace.define_finalizer(it, count) } }
      100.times { |n| open[n].each { it.instance_variable_set(:@mark, n) } }
      3.times { GC.start }
      p $finalized > 1200, ids.count { |id| ObjectSpace._id2ref(id) rescue false } < 200
      p Array.new(300) { |n| kinds(n).count { it.instance_variable_defined?(:@mark) } }.sum, -"interned \#{5}"
    RUBY
  end

  def test_a_new_object_in_a_freed_slot_is_young_and_protected
    swept(<<~RUBY)
      require "objspace"
      list = Array.new(20_000) { [it] }
      2.times { GC.start }
      list.select!.with_index { |_, index| index % 50 == 0 }
      GC.start
      GC.disable
      p Array.new(20_000) { [it] }.map { ObjectSpace.dump(it)[/"flags":.*/] }.uniq
    RUBY
  end

  def test_compaction_and_a_hook_on_freeing_see_every_object
    swept(<<~RUBY)
      #{KINDS}
      require "objspace"
      kept = (0..999).filter_map { |n| kinds(n).then { it if n % 9 == 0 } }
      GC.verify_compaction_references(expand_heap: true, toward: :empty)
      ObjectSpace.trace_object_allocations { 300.times { kinds(it) }; GC.start }
      p Array.new(300) { kinds(it) }.flatten(1).count { ObjectSpace.allocation_sourceline(it) } < 301
      GC.start
      p kept.map { it[2..-2] }.inspect.sum
    RUBY
  end

  private

  def swept(program) = same_as_interpreter(program).counted(gc_sweep_page: Build.sweeps_apart? ? (1..) : 0)
end
