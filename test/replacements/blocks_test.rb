# frozen_string_literal: true

require_relative "../test_helper"

# C code enters compiled blocks and methods directly.
class BlocksReplacementTest < RutileTest
  BLOCKS = <<~RUBY
    class Pairlike; def to_ary = (p caller(0, 3); [:from, :to_ary]); end
    ITEMS = [1, nil, [], [1], [1, 2], [1, 2, 3], [[1, 2]], { a: 1 }, Pairlike.new].freeze
    def own(value) = value.is_a?(Pairlike) ? :pairlike : value
    BLOCKS = [proc { 0 }, proc { |a| own(a) }, proc { |a,| a }, proc { |a, b| c = a; [own(c), b] }, proc { own(it) },
              proc { |a, (b, c), d| [own(a), b, c, d] }, proc { |a, b = 5| [own(a), b] }, proc { |*all| all.size },
              -> { 0 }, ->(a) { return own(a) }, ->(a, b) { [own(a), b] }, method(:own).to_proc, :frozen?.to_proc]
  RUBY

  def test_a_yield_of_one_value
    same_as_interpreter(<<~RUBY).counted(:rb_yield, :rb_vm_exec)
      #{BLOCKS}
      3.times { BLOCKS.product(ITEMS) { |block, item| show { [item].map(&block) } } }
    RUBY
  end

  def test_a_yield_of_several_values
    same_as_interpreter(<<~RUBY).counted(:rb_yield_values2)
      #{BLOCKS}
      3.times { BLOCKS.each { |block| show { [1, 2].each_with_index.map(&block) }; show { [3].lazy.map(&block).to_a } } }
      3.times { p({ a: 1 }.each_entry.with_index.to_a, [[1, 2]].each_with_index.select { |a, b| b }) }
    RUBY
  end

  def test_a_proc_that_c_calls
    same_as_interpreter(<<~RUBY).counted(:rb_vm_invoke_proc)
      #{BLOCKS}
      3.times do
        BLOCKS.product(ITEMS) { |block, item| show { (block >> :itself.to_proc).call(item) } }
        BLOCKS.each { |block| show { block.method(:call).call(1, 2) { 3 } }; show { block.method(:call).call(a: 1) } }
      end
    RUBY
  end

  def test_a_block_under_another_self_or_with_a_splat
    same_as_interpreter(<<~RUBY).counted(:invoke_block_from_c_bh, :rb_block_given_p)
      #{BLOCKS}
      3.times do
        BLOCKS.product(ITEMS) { |block, item| show { 5.instance_exec(item, &block) }; show { { 1 => item }.select(&block).size } }
        BLOCKS.each { |block| show { [[1, 2]].each_with_index.any?(&block) }; show { 5.instance_exec(a: 1, &block) } }
        p Object.new.instance_eval { def own = self.class; [own, singleton_methods] }
        p Class.new { define_method(:a) { 1 }; def b = 2 }.instance_methods(false).sort
      end
    RUBY
  end

  def test_a_method_is_entered_at_each_of_its_starts
    same_as_interpreter(<<~RUBY).counted(:rb_vm_exec)
      def optional(a = (p :a; 1), b = (p :b; 2)) = [a, b]
      [0, 0, 1, 1, 2, 2, 0, 2, 1].each { |count| p method(:optional).call(*Array.new(count, 7)) }
    RUBY
  end

  def test_new_code_is_entered_after_a_change_or_a_collection
    same_as_interpreter(<<~RUBY).counted(:rb_yield, :code_gc_count)
      def step = 1
      block = proc { |n| n + step }
      [-> {}, -> { def step = 2 }, -> { RubyVM::YJIT.code_gc if RubyVM::YJIT.enabled? }, -> { GC.compact }].each do |change|
        change.call
        p [1, 2, 3].map(&block)
      end
    RUBY
  end

  def test_endless_recursion_through_c_is_an_error
    same_as_interpreter(<<~RUBY).counted(:rb_yield)
      block = proc { [1].each(&block) }
      2.times { begin; block.call; rescue SystemStackError => e; p e.class; end }
      p Fiber.new { begin; block.call; rescue SystemStackError => e; e.class; end }.resume
    RUBY
  end
end
