# frozen_string_literal: true

require "test_helper"
require_relative "support/extension"

# The VM can give an object another class with no word to YJIT.
class ClassChangeTest < RutileTest
  # For each way: what defines `make`, and `change` for its result. `kind` tells the classes apart.
  CHANGES = {
    system_call_error: <<~RUBY,
      class Errno::EPIPE; def kind = :pipe; end
      def make = SystemCallError.allocate
      def change(error) = error.send(:initialize, "x", Errno::EPIPE::Errno)
    RUBY
    system_call_error_with_a_singleton_class: <<~RUBY,
      def make = SystemCallError.allocate.tap { |error| def error.kind = :own }
      def change(error) = error.send(:initialize, "x", Errno::EPIPE::Errno)
    RUBY
    reopen: <<~RUBY,
      class File; def kind = :file; end
      def make = IO.pipe.first
      def change(io) = File.open(File::NULL) { io.reopen(it) }
    RUBY
    reopen_with_a_singleton_class: <<~RUBY,
      def make = File.open(File::NULL).tap { |io| def io.kind = :own }
      def change(io) = File.open(File::NULL) { io.reopen(it) }
    RUBY
    copy_of_a_module: <<~RUBY,
      class Blank < Module; def initialize = nil; end
      ORIGINAL = Blank.new.tap { |original| def original.kind = :copied }
      def make = Blank.new
      def change(blank) = blank.send(:initialize_copy, ORIGINAL)
    RUBY
    metaclass: <<~RUBY,
      def make = Object.new.singleton_class
      def change(singleton) = singleton.define_singleton_method(:kind) { :own }
    RUBY
    **{ Array: "[]", Hash: "{}", String: '"".b', Regexp: "Regexp.new(255.chr)" }.to_h do |name, plain|
      [:"marshal_of_#{name.downcase}", <<~RUBY]
        class Special < #{name}; def kind = :special; end
        DUMP = Marshal.dump(Special.new(#{plain}))
        def make = #{plain}
        def change(object) = Marshal.load(DUMP, proc { #{name} === it && it.class == #{name} ? object : it })
      RUBY
    end,
    marshal_with_a_singleton_class: <<~RUBY,
      class Special < Array; def kind = :special; end
      def make = [].tap { |list| def list.kind = :own }
      def change(list) = Marshal.load(Marshal.dump(Special.new), proc { it.class == Array ? list : it })
    RUBY
    extension: <<~RUBY
      class Before; end
      class After; def kind = :after; end
      def make = Before.new
      def change(object) = reclass(object, After)
    RUBY
  }.freeze

  # Code is hot, and the objects old, by the time that `now` is true.
  USES = <<~RUBY
    def perhaps(object, now) = ([object].cycle(now ? 1 : 0, &method(:change)); nil)
    def as_local(object, now) = [object.kind, perhaps(object, now), object.kind, object.class]
    def as_constant(now) = [CONSTANT.kind, perhaps(CONSTANT, now), CONSTANT.kind]
    def in_loop(object, now) = Array.new(4) { |turn| perhaps(object, now && turn == 1); object.kind }
    class Object
      def kind = :plain
      def as_self(now) = [kind, perhaps(self, now), kind]
    end
    CONSTANT, *objects = Array.new(4) { make }
    4.times { GC.start }
    uses = [proc { as_local(objects[0], it) }, proc { in_loop(objects[1], it) }, proc { objects[2].as_self(it) }]
    use = [*uses, proc { as_constant(it) }].rotate(FIRST)
    use.each { |it| 60.times { |_| it.call(false) } }
    use.each { |it| [false, true, false].each { |now| show { it.call(now) } } }
  RUBY

  CHANGES.each do |name, definitions|
    define_method(:"test_#{name}") do
      Extension.built("reclass") do |library|
        # The first change may teach the compiler for the rest, so a local and a constant each come first.
        [0, 3].each do |first|
          taken_in_both_tiers "require #{library.dump}; FIRST = #{first}; #{definitions}#{USES}", :ruby_call
        end
      end
    end
  end
end
