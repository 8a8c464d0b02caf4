# frozen_string_literal: true

require "test_helper"

class SuperTest < RutileTest
  def test_implicit_and_explicit_arguments
    same_as_interpreter(<<~RUBY).counted(super: (3..))
      class Base; def take(a, b = 0, key: 0) = [a, b, key, (yield if block_given?)]; end
      class Child < Base
        def take(a, b = 1, key: 2) = (a += 1; [super, super(a), super(a, key: 9) { :own }, super(a, &nil)])
      end
      2.times { show { [Child.new.take(1), Child.new.take(1, 2, key: 3) { :given }] } }
    RUBY
  end

  def test_one_module_in_several_classes
    same_as_interpreter(<<~RUBY).counted(super: (2..))
      module Loud; def name = super.upcase; end
      classes = %w[a b c].map { |name| Class.new(Class.new { define_method(:name) { name } }) { include Loud } }
      2.times { show { classes.map { |owner| owner.new.name } } }
      show { Class.new { include Loud; def self.name = "Orphan" }.new.name }
    RUBY
  end

  def test_into_c_and_from_blocks
    same_as_interpreter(<<~RUBY).counted(:super)
      class Stack < Array
        def push(item) = super(item * 2)
        def first = [1].map { super() }
        define_method(:last) { super() + 1 }
      end
      2.times { show { stack = Stack.new.push(1).push(2); [stack, stack.first, stack.last] } }
    RUBY
  end

  def test_the_ancestors_change
    same_as_interpreter(<<~RUBY).counted(:super, :invalidation_count)
      class Base; def chain = [:base]; end
      class Child < Base; def chain = [:child, *super]; end
      def chain = Child.new.chain
      show { chain }
      Child.include(Module.new { def chain = [:included, *super] })
      show { chain }
      Base.prepend(Module.new { def chain = [:prepended, *super] })
      show { chain }
      class Base; def chain = [:redefined]; end
      show { chain }
    RUBY
  end

  # The collector is conservative, so a few may stay.
  def test_super_does_not_keep_an_extended_object_alive
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
      class Box; def value = 1; end
      def use(n, seen)
        extra = Module.new.tap { it.module_eval("def value = super + 1") }
        seen[Box.new.extend(extra).tap(&:value)] = n
        extra
      end
      seen = ObjectSpace::WeakMap.new
      modules = Thread.new { Array.new(50) { use(it, seen) } }.value
      3.times { GC.start }
      show { [modules.size, seen.keys.size < 5] }
    RUBY
  end
end
