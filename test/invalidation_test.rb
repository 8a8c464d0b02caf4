# frozen_string_literal: true

require "test_helper"

class InvalidationTest < RutileTest
  def test_a_method_is_redefined_under_a_running_loop
    same_as_interpreter(<<~RUBY).counted(:invalidation_count)
      def step = 1
      def run(total = 0, i = 0)
        while i < 10
          total += step + (i == 4 ? (Object.define_method(:step) { 0.5 }; step) : 0)
          i += 1
        end
        total
      end
      show { run }
    RUBY
  end

  def test_a_method_is_shadowed_hidden_and_removed
    same_as_interpreter(<<~RUBY).counted(invalidation_count: (4..))
      class Base; def name = :base; end
      class Child < Base; end
      CHILD = Child.new
      def name = CHILD.name
      [-> {}, -> { Child.include(Module.new { def name = :included }) }, -> { Child.define_method(:name) { :own } },
       -> { Child.send(:private, :name) }, -> { Child.remove_method(:name) }, -> { Child.undef_method(:name) }]
        .each { |change| change.call; 2.times { show { name } } }
    RUBY
  end

  def test_a_core_method_is_redefined
    same_as_interpreter(<<~RUBY).counted("Integer#abs", :invalidation_count)
      def size(n) = n.abs
      show { size(-1) }
      class Integer; def abs = :replaced; end
      show { size(-1) }
    RUBY
  end

  def test_a_missing_method_appears
    same_as_interpreter(<<~RUBY).counted("Kernel#respond_to?", :invalidation_count)
      class Duck; end
      def quacks?(duck) = duck.respond_to?(:quack)
      show { quacks?(Duck.new) }
      class Duck; def quack = nil; end
      show { quacks?(Duck.new) }
    RUBY
  end

  def test_a_constant_is_replaced_shadowed_and_removed
    same_as_interpreter(<<~RUBY).counted(constant_folded: 3.., invalidation_count: (3..))
      RATE = 1
      module Shop; def self.price = RATE * 10; end
      [-> {}, -> { Object.send(:remove_const, :RATE); Object.const_set(:RATE, 2.5) }, -> { Shop.const_set(:RATE, 3) },
       -> { [Shop, Object].each { |scope| scope.send(:remove_const, :RATE) } }]
        .each { |change| change.call; 3.times { show { Shop.price } } }
    RUBY
  end

  def test_an_operator_is_redefined_in_a_callee
    same_as_interpreter(<<~RUBY).counted("Integer#*", :invalidation_count)
      def product(n) = [n * 2, yield, n * 2]
      show { product(3) { nil } }
      show { product(3) { Integer.define_method(:*) { |_| :redefined } } }
    RUBY
  end

  def test_an_object_gains_a_singleton_class
    same_as_interpreter(<<~RUBY).counted("Array#size", :invalidation_count)
      def measure = (list = [1, yield(nil)]; [list.size, yield(list), list.size])
      2.times { show { measure { nil } } }
      show { measure { |list| list&.define_singleton_method(:size) { :own } } }
    RUBY
  end

  def test_the_environment_escapes
    same_as_interpreter(<<~RUBY).counted(:invalidation_count)
      def meddle(now, &block) = now && block.binding.local_variable_set(:n, 0.5)
      def compute(now, n = 1) = (n += 1; meddle(now) {}; n + 1)
      def evaluate(name, n = 1) = (n += 1; send(name, "n = 0.5"); n + 1)
      [false, false, true, false].each { |now| show { compute(now) } }
      %i[String String eval].each { |name| show { evaluate(name) } }
    RUBY
  end

  def test_a_ractor_starts
    same_as_interpreter(<<~RUBY).counted(:invalidation_count)
      Warning[:experimental] = false
      UNSHARED = +"text"
      class Settings; @list = []; def self.list = @list; end
      def constant = UNSHARED
      def sum(n) = (1..n).inject { |a, b| a + b }
      3.times { show { [constant, Settings.list, sum(10)] } }
      show { Ractor.new { [(constant rescue $!.class), (Settings.list rescue $!.class), sum(100)] }.value }
      show { Array.new(3) { |n| Ractor.new(n) { |k| sum(5000 + k) } }.map(&:value) }
    RUBY
  end
end
