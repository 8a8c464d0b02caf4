# frozen_string_literal: true

require "test_helper"

# Within `class << self`, one piece of code can run in several lexical scopes.
class ScopedConstantTest < RutileTest
  def test_each_scope_has_its_own_value
    taken_in_both_tiers(<<~RUBY, :scoped_constant_folded)
      SIZE = :outer
      owners = Array.new(3) do |n|
        owner = Module.new
        class << owner
          def size = SIZE
          def sizes = [1].map { [SIZE, size] }
          def after_match = ("a" =~ /a/ && SIZE)
          def inside(other) = other.instance_eval { SIZE }
          def later = proc { SIZE }
        end
        owner.tap { it.singleton_class.const_set(:SIZE, n) if n > 0 }
      end
      ask = ->(it) { [it.size, it.sizes, it.after_match, it.inside(owners[2]), it.later.call, owners[1].instance_exec(&it.later)] }
      3.times do |round|
        owners.each { |owner| p Array.new(30) { ask.(owner) }.uniq }
        p Array.new(30) { owners.map(&ask) }.uniq
        owners[round].singleton_class.class_eval { round == 0 ? const_set(:SIZE, :new) : remove_const(:SIZE) }
      end
      p owners.map(&ask)
    RUBY
  end
end
