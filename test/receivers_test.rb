# frozen_string_literal: true

require "test_helper"

class ReceiversTest < RutileTest
  MANY = <<~RUBY
    class Base; def name = :base; def inspect = "object"; end
    OBJECTS = Array.new(40) { |n| Class.new(Base) { attr_reader :name if n % 5 == 0; define_method(:name) { n } if n % 5 == 1 }.new }
    def ask(object) = object.name
    def check = show { Array.new(3) { OBJECTS.map { ask(it) rescue $!.message[/\\w+ method/] } }.uniq }
    check
  RUBY

  def test_a_site_of_many_classes_sees_changes
    same_as_interpreter(MANY + <<~RUBY).counted(:dynamic_call)
      class Base; def name = :changed; end; check
      OBJECTS[37].class.include(Module.new { def name = :included }); check
      OBJECTS[36].class.prepend(Module.new { def name = [super] }); check
      OBJECTS[35].define_singleton_method(:name) { :own }; check
      %i[private protected public remove_method].each { Base.send(it, :name); check }
      class Base; def method_missing(*) = :missing; end; check
    RUBY
  end

  def test_a_site_of_many_classes_outlives_them
    same_as_interpreter(MANY + <<~RUBY).counted(:dynamic_call)
      6.times do |round|
        show { Array.new(100) { |n| ask(Class.new { define_method(:name) { n + round } }.new) }.sum }
        round.odd? ? GC.compact : GC.start
        check
      end
    RUBY
  end

  def test_an_old_object_with_a_singleton_class
    optimized(<<~RUBY).counted(:inlined_frame)
      class Base; def name = :base; def inspect = "object"; end
      def ask(object) = object.name
      object = Base.new
      def object.name = [:own, super]
      check = -> { show { Array.new(40) { ask(object) rescue $!.class }.uniq } }
      check.(); 4.times { GC.start }; check.()
      show { [ask(object.clone), ask(object.dup)] }
      object.extend(Module.new { def name = :extended }); check.()
      GC.compact; check.()
      object.singleton_class.remove_method(:name); check.()
      object.singleton_class.send(:private, :name); check.()
    RUBY
  end

  def test_one_site_keeps_only_a_few_old_objects_with_singleton_classes
    same_as_interpreter(<<~RUBY)
      seen = ObjectSpace::WeakMap.new
      askers = [->(object) { object.name }] * 60
      Thread.new do
        objects = askers.map { Object.new.tap { |object| def object.name = 1; seen[object] = true } }
        4.times { GC.start }
        3.times { askers.zip(objects) { |ask, object| ask.(object) } }
        objects.clear
      end.join
      3.times { GC.start }
      show { seen.keys.size < 12 }
    RUBY
  end
end
