# frozen_string_literal: true

require_relative "../test_helper"

# Small Arrays are made, grown and compared without the VM's general code.
class ArraysReplacementTest < RutileTest
  LENGTHS = "[0, 1, 2, 3, 4, 7, 8, 9, 18, 19, 38, 39, 77, 78, 79, 200]"

  def test_a_new_one_has_the_items_and_the_size_that_it_would
    same_as_interpreter(<<~RUBY).counted(:rb_ary_new_capa, :rb_ary_new_from_values, :rb_ary_dup, :rb_ary_plus)
      require "objspace"
      def rest(*all) = all
      #{LENGTHS}.each do |length|
        items = Array.new(length) { "item \#{it}" }
        made = [items.map(&:size), [*items], items + items.first(2), items.compact, method(:rest).call(*items), items.to_enum.with_index.to_a]
        p made.map { [it.last(2), it.size, it.frozen?, it.class] }, made.first(4).map { ObjectSpace.memsize_of(it) }
      end
      show { [1] + 2 }
      p [1] + Struct.new(:to_ary).new([2]), (Class.new(Array)[1] + [2]).class
    RUBY
  end

  def test_a_new_one_shows_nothing_of_the_object_that_had_its_slot
    same_as_interpreter(<<~RUBY).counted(:rb_ary_new_capa)
      def unnamed((_a), (_b)) = nil
      shown = Array.new(20) do
        5000.times { [it, it, it] }
        GC.start
        Array.new(100) { method(:unnamed).inspect[/unnamed\\(.*?\\)/] }
      end
      p shown.flatten.uniq
    RUBY
  end

  def test_a_push_or_a_store_leaves_those_that_share_alone
    same_as_interpreter(<<~RUBY).counted(:rb_ary_push, :rb_ary_store)
      #{LENGTHS}.each do |length|
        whole = Array.new(length) { it }
        [whole.dup, whole.drop(1), whole.first(length / 2), whole.map(&:itself), whole.dup.freeze].each do |part|
          show { part.concat([]).push(:a); 5.times { part.method(:<<).call(it) }; part.last(8) }
          [0, -1, part.size, part.size + 2, -999].each { |at| show { part.method(:[]=).call(at, :b); [part.size, part.last(4)] } }
        end
        p whole.last(3), whole.first(2)
      end
    RUBY
  end

  def test_a_copy_is_its_own
    taken_in_both_tiers(<<~RUBY, "Kernel#dup")
      def copy(list) = list.dup
      lists = #{LENGTHS}.flat_map { |length| [Array.new(length) { it }, Array.new(length, "a").freeze] }
      3.times { lists.each { |list| p [copy(list).push(:a).tap { it[0] = :b }.last(2), list.first(1), list.size] } }
      p copy([1].tap { it.instance_variable_set(:@a, 1) }).instance_variables
      class Array; def initialize_copy(_) = replace([:own]); end
      p copy([1])
    RUBY
  end

  def test_an_old_one_keeps_what_is_pushed
    same_as_interpreter(<<~RUBY).counted(:rb_ary_push)
      lists = [0, 3, 30, 300].map { Array.new(it).clear }
      4.times { GC.start }
      40.times do |turn|
        GC.start(immediate_mark: false, immediate_sweep: false) if turn % 8 == 0
        lists.each { it.push("item \#{turn}", [turn] + [turn.to_s]) }
        GC.start(full_mark: false) if turn % 8 == 4
      end
      GC.verify_internal_consistency
      p lists.uniq
    RUBY
  end

  def test_a_comparison_calls_what_it_would
    same_as_interpreter(<<~RUBY).counted(:rb_ary_equal, :rb_ary_eql)
      class Odd; def ==(_) = p(:equal); def eql?(_) = p(nil); end
      own = []
      items = [1, 1.0, 2**70, Float::NAN, "a", :a, nil, Object.new, Odd.new, [1], own << own]
      compare = -> { items.product(items) { |a, b| p [[0, a] == [0, b], [a, 0].eql?([b, 0]), [a.dup, 1] == [b, 2]] } }
      compare.call
      class String; def ==(_) = p(:string); end
      class Integer; def eql?(_) = p(:integer); end
      compare.call
      p [1] == 1, [1].eql?(nil), [] == [], [1] == [1, 2]
    RUBY
  end

  def test_two_that_are_being_compared_are_equal_meanwhile
    same_as_interpreter(<<~RUBY).counted(:rb_ary_equal)
      %i[== eql?].each do |name|
        mine, other, item = [1], [2], Object.new
        item.define_singleton_method(name) { |_| (mine[0] = 1) && mine.send(name, other) }
        2.times { p mine.send(name, other) }
        mine[0] = item
        p mine.send(name, other), mine.send(name, other)
      end
    RUBY
  end
end
