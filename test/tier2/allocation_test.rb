# frozen_string_literal: true

require "test_helper"

class Tier2AllocationTest < RutileTest
  NODES = <<~RUBY
    class Node
      attr_accessor :item, :link
      def initialize(item, link) = (@item = item; @link = link)
      def items(node = self, all = []) = ((all << node.item; node = node.link) while node; all)
    end
    def chain(n, node = nil) = (n.times { |i| yield i; node = Node.new([i * 1e200, [i], i..n], node) }; node)
  RUBY

  def test_many_objects_survive_collections
    with_nodes(<<~RUBY).counted(:inline_allocation)
      show { chain(20_000) {}.items.sum { |x, (i), range| i + range.size + (x / 1e200).round } }
    RUBY
  end

  def test_stress_starts_inside_the_loop
    with_nodes(<<~RUBY).counted(:inline_allocation)
      show { chain(66) { GC.stress = true if it == 60 }.tap { GC.stress = false }.items.first(8) }
      def collections
        before = nil
        chain(66) { (GC.stress = true; before = GC.count) if it == 60 }
        GC.stress = false
        GC.count - before
      end
      show { collections >= 6 }
    RUBY
  end

  def test_a_collection_while_objects_are_rebuilt
    with_nodes(<<~RUBY).counted(:rebuilt_object)
      def run(i, text) = (node = Node.new([i * 1e10, text], Node.new(i..i, nil)); i == 70 ? node.items : i)
      show { Array.new(71) { |i| GC.stress = i == 70; run(i, i.to_s) }.tap { GC.stress = false }.last }
    RUBY
  end

  def test_compaction_inside_the_loop
    with_nodes(<<~'RUBY').counted(:inline_allocation)
      TABLE = Array.new(3) { "entry#{it}" }
      def run(rows, seen = [])
        last = chain(90) do |i|
          seen << rows[0][i % 3]
          GC.compact if i % 30 == 29
          seen << TABLE[i % 3] << rows[0][0]
        end
        last.items.first + seen.uniq
      end
      show { run([Array.new(3) { "row#{it}" }]) }
      GC.verify_compaction_references(expand_heap: true, toward: :empty)
      show { run([TABLE]) }
    RUBY
  end

  def test_allocation_tracing_starts_inside_the_loop
    with_nodes(<<~RUBY).counted(:inline_allocation)
      require "objspace"
      def site(object) = %i[sourceline method_id class_path].map { ObjectSpace.send(:"allocation_\#{it}", object) }
      def pair(i) = [i,
                     Node.new(i, nil)]
      def run(all = [])
        120.times do |i|
          ObjectSpace.trace_object_allocations_start if i == 60
          all << pair(i)
          all << [i].map { [it] }
        end
        all
      end
      show { run.map { [site(it), site(it.last)] }.tally }
    RUBY
  end

  def test_instances_outgrow_their_slots
    optimized(<<~'RUBY').counted(:inline_allocation)
      class Bag
        def initialize(n) = @a = n
        def widen = 30.times { instance_variable_set("@v#{it}", it) }
        def to_a = instance_variables.map { instance_variable_get(it) }
      end
      def run(all = []) = (120.times { |i| all << Bag.new(i); all.last.widen if i % 50 == 49 }; all)
      show { run.tap { GC.start }.sum { it.to_a.sum } }
    RUBY
  end

  private

  def with_nodes(program) = optimized(NODES + program)
end
