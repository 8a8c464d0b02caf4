# frozen_string_literal: true

require "test_helper"

class Tier2WriteBarrierTest < RutileTest
  def test_old_objects_remember_young_ones
    optimized(<<~RUBY).counted(:inline_allocation)
      class Node; attr_accessor :item, :link; def initialize(item, link) = (@item = item; @link = link); end
      def fill(node, list, x) = 70.times { |i| node.item = Node.new(i, nil); list[0] = [i]; node.link = x * i }
      def age = 4.times { GC.start(full_mark: false) }
      def mapped = Array.new(70) { |i| age if i == 60; [i] }.map { |(i)| age if i == 60; [i] }
      node, list = Node.new(nil, nil), [nil]
      [1.5, 1e200].each do |x|
        age
        fill(node, list, x)
        rows = mapped
        GC.verify_internal_consistency
        GC.start(full_mark: false)
        p [node.item.item, node.link, list, rows.last(12)]
      end
    RUBY
  end

  def test_an_object_grows_old_during_initialize
    optimized(<<~RUBY)
      class Slow
        attr_reader :late
        def initialize(n) = (@early = [n]; yield; @late = [n])
      end
      def make(n) = Slow.new(n) { 4.times { GC.start(full_mark: false) } if n % 30 == 29 }
      show { Array.new(90) { make(it) }.tap { GC.verify_internal_consistency; GC.start(full_mark: false) }.sum { it.late[0] } }
    RUBY
  end

  def test_allocating_during_incremental_marking
    optimized(<<~RUBY).counted(:inline_allocation)
      class Node; attr_accessor :item, :link; def initialize(item, link) = (@item = item; @link = link); end
      def churn(slots) = 40_000.times { |i| slot = slots[i % 500]; slot.link = slot.item; slot.item = Node.new([i], nil) }
      slots = Array.new(500) { Node.new(nil, nil) }
      churn(slots)
      GC.start(immediate_mark: false, immediate_sweep: false)
      churn(slots)
      GC.verify_internal_consistency
      p slots.sum { it.item.item[0] + it.link.item[0] }
    RUBY
  end
end
