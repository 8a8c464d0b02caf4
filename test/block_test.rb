# frozen_string_literal: true

require "test_helper"

class BlockTest < RutileTest
  def test_yield_adapts_its_arguments
    same_as_interpreter(<<~RUBY).counted(block_call: (5..))
      def none = yield
      def one(value) = yield(value)
      def two = yield(1, 2)
      show { [none { |a, b = 5| [a, b] }, two { |a| a }, two { |a, b, c| [a, b, c] }, two { |*all| all }, two { _2 }] }
      [[1, 2], [1], [1, 2, 3], 4, nil].each do |value|
        show { [one(value) { |a, b| [a, b] }, one(value) { |a,| a }, one(value) { it }, one(value) { |a, *b| b }] }
      end
    RUBY
  end

  def test_every_kind_of_block_at_one_site
    same_as_interpreter(<<~RUBY).counted(:block_call)
      def apply = block_given? ? yield(3) : :none
      def insist = yield
      show { apply { |n| n + 1 } }
      [nil, :succ, proc { |a, b| [a, b] }, ->(n) { -n }, ->(a, b) {}, 10.method(:+), { 3 => 4 }, 5].each do |block|
        show { apply(&block) }
      end
      show { insist }
    RUBY
  end

  def test_block_parameters
    same_as_interpreter(<<~RUBY).counted(:block_call)
      def call(&block) = block.call(1)
      def pass(&block) = call(&block)
      def replace(&block) = (block = proc { :replaced }; block.call)
      def keep(&block) = block
      2.times { show { [call { it + 1 }, pass { it + 2 }, replace { 3 }, keep { 4 }.call, keep] } }
      show { call }
    RUBY
  end

  def test_procs_and_lambdas
    same_as_interpreter(<<~RUBY).counted(block_call: (2..))
      def run(callable) = [callable.call(1, 2), callable.([3, 4])]
      [proc { |a, b| [a, b] }, proc { |a| a }, ->(a, b = 0) { return [a, b] }, ->(a, b) { a }].each { |f| show { run(f) } }
    RUBY
  end

  def test_define_method
    same_as_interpreter(<<~'RUBY').counted(defined_method: (2..))
      class Scaler
        [2, 3].each { |factor| define_method(:"by#{factor}") { |n, extra = 0| return n * factor + extra } }
        define_method(:where) { [self.class, __method__, caller(0, 1)] }
      end
      2.times { show { [Scaler.new.by2(5), Scaler.new.by3(5, 1), Scaler.new.where] } }
      show { Scaler.new.by2 }
    RUBY
  end

  def test_next_redo_and_another_self
    same_as_interpreter(<<~RUBY).counted(:block_call)
      def each_of_three = [yield(1), yield(2), yield(3)]
      show { tries = 0; each_of_three { |n| next :skipped if n == 1; tries += 1; redo if tries == 1; tries } }
      block = proc { self + self }
      [1, 2.5, "s"].each { |receiver| show { receiver.instance_exec(&block) } }
    RUBY
  end
end
