# frozen_string_literal: true

require "test_helper"

# Sites with too many classes or names remember their lookups in tables that the collector does not see.
class MemoTest < RutileTest
  CLASSES = <<~RUBY
    class Base; def name = :base; end
    def objects = Array.new(30) { |index| Class.new(Base) { define_method(:"own\#{index % 3}") { index } }.new }
    def ask(object, name) = [object.respond_to?(name), object.respond_to?(name, true), (object.public_send(name) rescue $!.class)]
    def survey(objects) = p(objects.map { |one| [one.name, *%i[name own0 own1 late puts fork].map { it == :fork ? one.respond_to?(it, true) : ask(one, it) }] })
  RUBY

  def test_methods_that_come_go_and_change
    [->(program) { same_as_interpreter(program) }, ->(program) { optimized(program) }].each do |run|
      run.call(CLASSES + <<~RUBY).counted(:any_receiver, :rb_f_public_send)
        all = objects
        4.times { GC.start }
        changes = [-> { Base.class_eval { def late = 1 } }, -> { all[3].class.class_eval { def name = :leaf } },
                   -> { Base.send(:private, :late) }, -> { all[4].class.include(Module.new { def late = 2 }) },
                   -> { Base.prepend(Module.new { def name = :first }) }, -> { all[6].class.undef_method(:own0) },
                   -> { Base.class_eval { def respond_to_missing?(*) = true } }, -> { Base.send(:protected, :late) },
                   -> { all[7].define_singleton_method(:respond_to?) { |*| :own } }, -> { Base.remove_method(:late) }]
        changes.each { |change| survey(all); change.call; survey(all) }
      RUBY
    end
  end

  def test_classes_that_are_collected_or_moved
    same_as_interpreter(CLASSES + <<~RUBY).counted(:any_receiver)
      24.times do |turn|
        all = objects.rotate(turn)
        survey(all)
        4.times { GC.start(full_mark: false) } if turn.odd?
        survey(all)
        [-> { GC.start(full_mark: false) }, -> { GC.start }, -> { GC.compact }, -> { GC.start(immediate_mark: false) }][turn % 4].call
      end
    RUBY
  end

  def test_hashes_of_strings_that_are_collected
    same_as_interpreter(<<~'RUBY').counted("Hash#[]")
      TABLE = (0..99).to_h { ["key#{it}", it] }
      p Array.new(40) { |turn| GC.start(full_mark: turn % 8 == 0); (0..99).sum { TABLE["key#{(it * turn) % 120}".freeze] || 1000 } }
    RUBY
  end

  def test_other_ractors
    same_as_interpreter(CLASSES + <<~RUBY).counted(:any_receiver)
      Warning[:experimental] = false
      survey(objects)
      def work = Array.new(2000) { [1, :a, "s", 2.0, [], {}, nil, 1..2, /a/, 1r].count { it.respond_to?(:size) && /z/.match?("xyz") } }.sum
      p Array.new(3) { Ractor.new { work } }.map(&:value)
    RUBY
  end
end
