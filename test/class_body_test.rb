# frozen_string_literal: true

require "test_helper"

class ClassBodyTest < RutileTest
  def test_reopening_and_superclasses
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
      class Base; end
      class Box < Base; prepend Comparable; def a = 1; end
      Base.include(Enumerable)
      show { class Box; def b = 2; end }
      show { class Box < Base; [self, new.a, new.b, Module.nesting]; end }
      show { class Box < Object; end }
      show { class BasicObject < Object; end }
      show { class Base::String; [self, superclass]; end }
      show { module Kernel; self; end }
      [1, nil, Kernel, Class, Base.singleton_class, Class.allocate].each { |parent| show { class Odd < parent; end } }
      show { class Box; raise "in the body"; end }
      show { class Text < String; new("a"); end }
    RUBY
  end

  def test_a_constant_of_another_kind
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
      VALUE = 1
      class Box; end
      module Tools; end
      show { class VALUE; end }
      show { module VALUE; end }
      show { module Box; end }
      show { class Tools; end }
      show { class Kernel; end }
      show { module String; end }
      [1, nil, "text"].each { |outer| show { class outer::Inner; end }; show { module outer::Inner; end } }
    RUBY
  end

  def test_private_constants
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
      module Outer
        class Box; end
        module Tools; end
        private_constant :Box, :Tools
      end
      show { class Outer::Box; end }
      show { module Outer::Tools; end }
      show { module Outer; [class Box; self; end, module Tools; self; end]; end }
    RUBY
  end

  def test_singleton_class_bodies
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
      def open(object) = class << object; def own = 1; OWN ||= 2; [singleton_class?, OWN, caller(0)]; end
      def leave = (class << self; return :early; end; :late)
      [Object.new, String, nil, 1, :a, 1.5, "cold".freeze].each { |object| show { [open(object), object.own] } }
      show { leave }
    RUBY
  end

  def test_the_order_and_callers_of_hooks
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
      class Base
        def self.inherited(child) = p([:inherited, child.name, Outer.constants.sort, caller(0)])
      end
      module Outer
        def self.const_added(name) = p([:const_added, name, const_source_location(name), caller(0)])
        class Box < Base; p :body; end
        class Box < Base; p :again; end
        module Tools; p :body; end
        VALUE = 1
        Made = Class.new(Base)
      end
      def Base.inherited(_) = raise("refused")
      show { class Outer::Late < Base; p :body; end }
      show { Outer.constants.sort }
    RUBY
  end

  def test_refinements_reach_nested_bodies
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
      module Loud
        refine(Integer) { def shout = :loud }
        refine(String) { INSIDE = 1 }
      end
      module Outer
        using Loud
        class Box
          p 1.shout
          def run = 2.shout
          class << self; def run = 3.shout; end
        end
      end
      show { [Outer::Box.new.run, Outer::Box.run, Loud::INSIDE] }
      show { module Outer; 4.shout; end }
    RUBY
  end

  def test_a_constant_that_is_false_is_replaced
    same_as_interpreter(<<~RUBY).counted(side_exit_count: 0, compiled_iseq_count: 1..)
      First = Second = false
      show { class First; end; First }
      show { module Second; end; Second }
    RUBY
  end
end
