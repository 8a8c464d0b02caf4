# frozen_string_literal: true

require "test_helper"

class FieldsTest < RutileTest
  PROGRAM = <<~'RUBY'
    module Reads
      attr_reader :wanted
      def look = [@wanted, defined?(@wanted), wanted, instance_variable_get(:@wanted), instance_variable_defined?(:@wanted)]
    end
    Object.include(Reads)
    complex = Class.new.tap { |kind| 12.times { kind.new.instance_variable_set("@c#{it}", 1) } }
    makers = [-> { Class.new.new }, -> { Class.new }, -> { Module.new }, -> { +"" }, -> { [] }, -> { Time.at(0) },
              -> { Struct.new(:a).new }, -> { complex.new }]
    all = makers.product([0, 1, 2, 5, 30, 90]).map do |make, before|
      make.call.tap { |object| before.times { object.instance_variable_set("@v#{before}_#{it}", it) } }
    end
    [:itself.to_proc, proc { |object, n| object.instance_variable_set(:@wanted, n) }, proc { |object| object.object_id },
     proc { |object, n| object.remove_instance_variable(:@wanted) if n.odd? }, proc { |object| object.freeze }]
      .each { |change| all.each_with_index { |*pair| change.call(*pair.first(change.lambda? ? 1 : 2)) }; p all.map(&:look) }
    GC.compact
    p [*all, 1, nil, :a].map(&:look)
  RUBY

  def test_every_kind_of_object_and_shape
    same_as_interpreter(PROGRAM).counted(:rb_ivar_lookup, :rb_ivar_defined)
    same_as_interpreter(PROGRAM, "--call-threshold=1000000000").counted(:rb_shape_get_iv_index_with_hint)
  end

  def test_a_fibers_variables
    taken_in_both_tiers(<<~RUBY, "Thread#[]")
      def read(thread) = [thread[:mine], thread[:none]]
      other = Thread.new { Thread.current[:mine] = :other }.join
      30.times do |n|
        Thread.current[:mine] = n
        p read(Thread.current), read(other), Fiber.new { read(Thread.current) }.resume
      end
    RUBY
  end

  def test_another_ractor_is_refused_a_modules_variable
    same_as_interpreter(<<~RUBY).counted(:rb_ivar_lookup)
      Warning[:experimental] = false
      String.instance_variable_set(:@mine, [])
      def read = (String.instance_variable_get(:@mine) rescue $!.class)
      p read, Ractor.new { read }.value
    RUBY
  end
end
