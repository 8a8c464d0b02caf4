# frozen_string_literal: true

require "test_helper"

class GcTest < RutileTest
  def test_stress
    same_as_interpreter(<<~'RUBY').counted(:allocation, :ivar_add, "Float#*")
      class Node
        attr_reader :parts
        def initialize(*parts, **named) = @parts = [parts, named]
      end
      def build(n, x) = ["a#{n}", x * x, Node.new([n], x * 1e-300 * 1e-200, key: "v#{n}").parts, 2**70 + n, { n => [x] }]
      show { GC.stress = true; Array.new(3) { |n| build(n, 1e100) }.tap { GC.stress = false } }
    RUBY
  end

  def test_compaction_moves_what_code_refers_to
    same_as_interpreter(<<~'RUBY').counted(:constant_folded, :ruby_call, :allocation)
      NAMES = Array.new(3) { |n| "name#{n}" }
      class Item; def label(n) = "#{NAMES[n]}!"; end
      def labels = Array.new(3) { |n| [Item.new.label(n), yield] }
      show { labels { nil } }
      show { labels { GC.verify_compaction_references(expand_heap: true, toward: :empty); nil } }
      show { labels { GC.compact; nil } }
    RUBY
  end

  def test_compacting_again_and_again_costs_no_memory
    assert_prints_only "[true, true, 0, 0]\n", with_rutile(<<~'RUBY', "--opt-threshold=10 --sync")
      NAMES = Array.new(3) { |n| "name#{n}" }
      ITEMS = Array.new(30) { |n| Class.new { eval "def label(k) = NAMES[k] + '#{n}'" }.new }
      def round = (20.times { |n| ITEMS.each { it.label(n % 3) } }; GC.compact)
      def usage = [GC.stat(:heap_live_slots), *Rutile.stats.values_at(:code_region_size, :alloc_size)]
      (first, last) = Array.new(4) { 30.times { round }; usage }.last(2)
      objects, code, metadata = last.zip(first).map { |late, early| late - early }
      p [Rutile.stats[:optimized_region_count] > 0, objects < 30, code, metadata]
    RUBY
  end

  def test_old_objects_keep_young_ones_alive
    same_as_interpreter(<<~'RUBY').counted(:ivar_write, "Array#[]=", :struct_member)
      class Holder
        attr_accessor :item
        def initialize = @item = nil
      end
      def closure(kept = nil) = ->(item = kept) { kept = item }
      def fill(n, holder, list, record, cell) = (holder.item = "a#{n}"; list[0] = "b#{n}"; record.item = "c#{n}"; cell.("d#{n}"))
      old = [Holder.new, [nil], Struct.new(:item).new, closure]
      3.times do |n|
        4.times { GC.start }
        fill(n, *old)
        GC.verify_internal_consistency
        GC.start(full_mark: false)
        show { [old[0].item, old[1], old[2].item, old[3].call] }
      end
    RUBY
  end

  def test_compiled_methods_are_collected
    same_as_interpreter(<<~'RUBY').counted(compiled_iseq_count: (200..))
      def use(object) = object.value(2)
      show { Array.new(200) { |n| GC.start if n % 20 == 0; use(Class.new { eval "def value(k) = k * #{n}" }.new) }.sum }
    RUBY
  end

  def test_compaction_moves_the_receiver_to_a_larger_slot_in_the_middle_of_a_block
    same_as_interpreter(<<~'RUBY').counted(:ivar_read)
      class Grown
        def fill = tap { 6.times { instance_variable_set("@v#{_1}", _1 + 100) } }
        def reader = proc { first = @v0; junk = ["a", "b"]; [first, junk, @v4, @v5] }
      end
      def readers = Array.new(20) { Class.new(Grown).new.fill.reader }
      readers.each(&:call)
      junk = Array.new(20_000) { "x" * 50 }
      fresh = readers
      junk = nil
      GC.auto_compact = true
      p(fresh.map { |reader| GC.stress = true; reader.call.tap { GC.stress = false } }.uniq)
    RUBY
  end

  # The interpreter itself runs this, and finds in the splat's slot what an earlier statement left there.
  def test_a_splat_is_made_while_its_slot_holds_a_dead_object
    assert_prints_only "done\n", with_rutile(<<~'RUBY', "--call-threshold=1000")
      list, names = Array.new(60, 1), Array.new(60) { "v#{it}" }.join(", ")
      eval <<~CODE
        5.times do
          [#{"list, " * 60} list + list].clear
          3.times { GC.start }
          GC.stress = true
          *rest, #{names} = list
          GC.stress = false
        end
      CODE
      puts "done"
    RUBY
  end
end
