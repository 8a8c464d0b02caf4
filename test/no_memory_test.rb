# frozen_string_literal: true

require "test_helper"

# A NoMemoryError from a core method or a literal that runs without a frame.
class NoMemoryTest < RutileTest
  # Each list has small values, to make the code hot, and then one that there is no room to copy.
  SETUP = <<~RUBY.freeze
    TEXT = ("x" * 48_000_000).freeze
    LIST = Array.new(6_000_000).freeze
    #{Build::LIMITING} Process.setrlimit(:AS, #{ADDRESS_SPACE} + 32_000_000)
    def texts = Array.new(200) { +"x" } << TEXT.dup
    def lists = Array.new(200) { [1] } << LIST.dup
  RUBY
  FAILURES = {
    "String#+" => ["texts", "it + it"],
    "String#<<" => ["texts", 'it.dup << "!"'],
    "Array#<<" => ["lists", "it << 1"],
    "Array#push" => ["lists", "it.push(1)"]
  }.freeze

  def test_handlers_of_inlined_methods_run_and_see_their_variables
    each_failure(<<~RUBY)
      def inner(it)
        stage = [:made, 1.5]
        stage = [:reached, stage[1] * 2]
        FAIL
        stage = :passed
      ensure
        $seen = stage
      end
      def outer(value)
        stage = 1
        stage += 1
        inner(value)
        stage += 1
      rescue NoMemoryError => e
        [stage, $seen, e.backtrace]
      end
      p VALUES.map { outer(it) }.uniq
    RUBY
  end

  def test_a_handler_further_out_sees_the_variables_of_a_loop
    each_failure(<<~RUBY)
      def run(values)
        turns, total = 0, 0.0
        while turns < values.size
          it = values[turns]
          turns += 1
          total += 0.5
          FAIL
        end
      rescue NoMemoryError
        [turns, total]
      end
      p run(VALUES)
    RUBY
  end

  def test_variables_outside_the_optimized_code_are_current
    each_failure(<<~RUBY)
      def spin(values) = (index = -1; loop { yield values[index += 1] })
      before = after = 0
      show { spin(VALUES) { before += 1; FAIL; after += 1 } }
      p before, after
    RUBY
  end

  def test_operands_under_a_handler_survive
    each_failure(<<~RUBY)
      def middle(it, number) = [number + 1, number * 0.5, begin; FAIL; :made; rescue NoMemoryError; :failed; end]
      p VALUES.map { middle(it, 3) }.uniq
    RUBY
  end

  private

  def each_failure(program)
    FAILURES.each do |path, (values, failure)|
      source = SETUP + program.gsub("VALUES", values).gsub("FAIL", failure)
      same_as_interpreter(source, "--max-tier=1").counted(path)
      optimized(source).counted(path)
    end
  end
end
