# frozen_string_literal: true

require "test_helper"

class Tier2AncestryTest < RutileTest
  def test_a_class_is_found_among_the_superclasses_of_anything
    optimized(<<~RUBY)
      A = Class.new; B = Class.new(A); C = Class.new(B); D = Class.new(A)
      def kinds(it) = [A === it, B === it, C === it, Numeric === it, Integer === it, Symbol === it, Module === it, Object === it]
      things = [A.new, B.new, C.new, D.new, C.new.extend(Comparable), BasicObject.new, 1, 2**70, 1.5, 1e300, :a, "b".to_sym,
                nil, true, A, Kernel, A.singleton_class]
      show { Array.new(5) { things.map { kinds(it) } }.last }
    RUBY
  end
end
