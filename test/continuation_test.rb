# frozen_string_literal: true

require "test_helper"

# A continuation restores what a C iterator keeps on its stack, and not what it keeps on the heap.
class ContinuationTest < RutileTest
  ON_ARRAYS = %w[each_with_index inject inject(0) min_by max_by each_with_object([]) flat_map group_by filter_map map
                 sum count find any? partition].freeze
  ON_RANGES = %w[each_with_index inject(0) map select find any? all? none?].freeze
  CALLS = [*ON_ARRAYS.map { "[1, 2, 3, 4].#{it}" }, *ON_RANGES.map { "(1..4).#{it}" }, "Array.new(4)"].freeze
  # When `continuation` is loaded: before all code, or at this turn of a loop.
  MOMENTS = { before: 0, at_the_first_turn: 1, at_a_later_turn: 2 }.freeze

  MOMENTS.each do |moment, turn|
    define_method(:"test_loaded_#{moment}") do
      program = replayed(turn)
      same_as_interpreter(program).counted(:iterator)
      optimized(program).counted(:template)
    end
  end

  private

  # All the loops are under way, each in the block of the one before, as `continuation` is loaded.
  def replayed(turn) = <<~RUBY
    $VERBOSE = nil
    require "continuation" if #{turn} == 0
    Loop = Struct.new(:index, :tests, :turns, :marks, :seen, :results)
    def turn(state, *arguments)
      return answer(state, 1, 0) unless state.marks

      state.seen << arguments.inspect
      if (state.turns += 1) == [#{turn}, 1].max
        state.index + 1 < #{CALLS.size} ? replay(state.index + 1) : require("continuation")
      end
      callcc { state.marks << it } if state.turns >= #{turn}
      answer(state, state.turns * 7 % 5, state.results.size)
    end
    def answer(state, number, round)
      return number unless state.tests

      (round.odd? && number > 1) != CALLS[state.index].end_with?("all?")
    end
    CALLS = #{CALLS}
    #{CALLS.each_with_index.map { |call, n| "def run#{n}(state) = #{call} { |a, b| turn(state, a, b) }" }.join("\n")}
    def state_of(index) = Loop.new(index, CALLS[index].match?(/find|select|\\?/), 0, nil, [], [])
    def replay(index, state = state_of(index))
      state.marks = []
      state.results << send(:"run\#{index}", state).inspect
      state.marks[[0, 0, 2, 0, 1, -1, 0][state.results.size]].call if state.results.size < 7
      p [CALLS[index], state.seen, state.results]
    end
    CALLS.each_index { |index| 30.times { send(:"run\#{index}", state_of(index)) } }
    2.times { replay(0) }
  RUBY
end
