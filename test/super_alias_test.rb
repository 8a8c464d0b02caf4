# frozen_string_literal: true

require "test_helper"

class SuperAliasTest < RutileTest
  CHANGES = ["Child.include(extra)", "Child.prepend(extra)", "Base.prepend(extra)", "Heir.include(extra)",
             "Own.include(extra)", "Base.define_method(:name) { :changed }", "Base.remove_method(:name)",
             "(Child.remove_method(:name) rescue nil); Child.include(extra)",
             "Child.prepend(Module.new); Child.include(extra)",
             "Child.prepend(extra); Child.include(extra.dup)"].freeze
  SHAPES = {
    in_its_class: "class Child; def name = [:child, super]; alias other name; end",
    of_a_replaced_method: "class Child; def name = [:old, super]; alias other name; def name = [:new, other]; end",
    in_a_subclass: "class Child; def name = [:child, super]; end; class Heir; alias other name; def name = 1; end",
    in_a_module: "module Own; def name = [:own, super]; alias other name; end",
    of_an_included_method: "module Own; def name = [:own, super]; end; class Child; alias other name; def name = 1; end"
  }.freeze

  SHAPES.each do |shape, definition|
    define_method(:"test_an_alias_#{shape}") do
      optimized(<<~RUBY)
        #{CHANGES}.each do |change|
          Module.new.module_eval(<<~CODE)
            class Base; def name = :base; def other = :wrong; end
            module Own; end
            class Child < Base; include Own; end
            class Heir < Child; end
            #{definition}
            extra = Module.new { def name = [:extra, super] }
            ask = ->(object) { object.other rescue $!.class }
            2.times { |n| show { [change, Array.new(30) { ask.(Heir.new) }.uniq] }; (\#{change}) if n == 0 }
          CODE
        end
      RUBY
    end
  end

  def test_a_defined_method_of_a_clone_has_the_wrong_receiver
    same_as_interpreter(<<~RUBY).counted(:dynamic_call)
      class Base; def value = 1; end
      12.times do
        object = Class.new(Base).new
        object.define_singleton_method(:value) { |*all| super(*all) }
        object.singleton_class.prepend(Module.new)
        p object.value, (object.clone.value rescue $!.class)
      end
    RUBY
  end
end
