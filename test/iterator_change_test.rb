# frozen_string_literal: true

require "test_helper"

class IteratorChangeTest < RutileTest
  %w[each each_index map select reject find any? all?].each do |name|
    define_method(:"test_array_#{name}_while_the_array_changes") do
      same_as_interpreter(<<~RUBY).counted(:iterator, side_exit_count: 0)
        def run(list, change, answer, seen = [])
          [list.#{name} { |item| seen << item; change.call(list) if seen.size == 2; answer.call(seen.size) }, seen, list]
        end
        changes = [:pop, :shift, :clear, :reverse!, :freeze, -> { it << 9 }, -> { it.unshift(0) }, -> { it[1] = :new },
                   -> { it.concat([*1..90]); GC.start }, -> { it.replace([7]) }].map(&:to_proc)
        changes.product([proc { true }, proc { false }, proc { it == 2 }], [3, 50]) do |change, answer, size|
          show { run([*1..size], change, answer) }
        end
      RUBY
    end
  end

  def test_a_hash_changes_while_it_is_iterated
    same_as_interpreter(<<~RUBY).counted(:iterator, side_exit_count: 0)
      def run(table, change, seen = []) = [table.each { |key, value| seen << [key, value]; change.call(table) }, seen]
      [-> { it.delete(2) }, -> { it[2] = :new }, -> { it[:new] = 1 }, :clear.to_proc, :rehash.to_proc].each do |change|
        [3, 20].each do |size|
          table = (1..size).to_h { [it, it] }
          show { run(table, change) }
          show { table[:afterwards] = 1 }
        end
      end
    RUBY
  end
end
