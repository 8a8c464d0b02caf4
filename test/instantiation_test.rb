# frozen_string_literal: true

require "test_helper"
require_relative "support/extension"

# Objects whose class is not the one that they were made with, and classes that make none or change how they do.
class InstantiationTest < RutileTest
  def test_a_new_error_of_a_system_call
    taken_in_both_tiers <<~RUBY, :c_call
      def failure(number) = SystemCallError.new("x", number).then { [it.class, Errno::EPIPE === it] }
      def direct(number) = SystemCallError.new("x", number).class
      p Array.new(90) { [failure(it % 3 * 16), direct(it % 3 * 16)] }.uniq
    RUBY
  end

  def test_the_buffer_of_a_warning
    taken_in_both_tiers <<~RUBY, :c_call
      class String; def role = :text; end
      ASK = -> { p Array.new(60) { BUFFER.role }.uniq }
      ObjectSpace.each_object(Class).find { it.name == "Warning::buffer" }.class_eval do
        def role = :buffer
        def write(*) = (Object.const_set(:BUFFER, self); ASK.call)
      end
      warn "text", uplevel: 0
      $stderr.puts
      ASK.call
    RUBY
  end

  def test_an_object_that_has_moved_to_a_ractor
    same_as_interpreter(<<~RUBY).counted(:ruby_call)
      Warning[:experimental] = false
      PORT = Ractor::Port.new
      def move(object, now) = (PORT.send(object, move: true) if now)
      def list(now, items = [1, 2]) = (move(items, now); a, b = items; [Array === items, b])
      def text(now, string = +"a") = (move(string, now); [String === string, string.size])
      def own(object, now) = [object.kind, move(object, now), object.kind]
      objects = Array.new(2) { Object.new.tap { |object| def object.kind = 1 } }
      4.times { GC.start }
      objects.each do |object|
        [false, true].each { |now| show { list(now) }; show { text(now) }; show { own(object, now) } }
      end
    RUBY
  end

  def test_classes_that_cannot_be_instantiated
    taken_in_both_tiers <<~RUBY, :c_call
      Pair = Struct.new(:a)
      classes = [Array, Pair, Object, String].flat_map { [it.allocate.singleton_class, it.singleton_class] }
      [Array, *classes, Class.allocate, Integer, Struct, Class.new(Struct), Class.new(Array)].each_with_index do |it, n|
        eval "def make\#{n}(it) = [(it.new(1) { 1 }.size rescue $!.class), (it.new.nil? rescue $!.class)]"
        p Array.new(40) { |_| send(:"make\#{n}", it) }.uniq
      end
    RUBY
  end

  def test_an_allocator_that_comes_late
    Extension.built("reclass") do |library|
      taken_in_both_tiers <<~RUBY, :allocation
        require #{library.dump}
        class Own; end
        class Base; end
        Heir = Class.new(Class.new(Base))
        Record = Struct.new(:a)
        def all = [proc { Marshal.dump(Own.new) }, proc { Marshal.dump(Heir.new) }, proc { Record.new(1) }]
        def attempt(use) = (use.call rescue $!.message)
        def report = p(all.map { |use| Array.new(40) { attempt(use) }.uniq })
        report
        [Own, Base].each { allocate_text(it); report }
        [Own, Heir.superclass, Record].each { allocate_nothing(it); report }
        [1, Kernel, Own.singleton_class].each { |it| show { allocate_text(it) } }
      RUBY
    end
  end
end
