# frozen_string_literal: true

require "test_helper"

class RefinementTest < RutileTest
  # The site sees two classes. At a site that sees one, the interpreter itself goes on calling the old method.
  def test_a_module_is_prepended_to_a_class_with_a_refined_inherited_method
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
      class Box; end
      module Mixin; def value = :mixin; end
      module Unused; refine(Box) { def value = :refined }; end
      class Object; def value = :object; end
      def read(object) = object.value
      2.times { show { [read(Box.new), read(1)] } }
      Box.prepend(Mixin)
      show { read(Box.new) }
    RUBY
  end

  def test_refining_a_method_leaves_the_code_that_calls_its_namesakes
    assert_equal "0\n", with_rutile(<<~RUBY).out
      class Plain; def value = :plain; end
      class Other; def value = :other; end
      def read(object) = object.value
      [Plain.new.method(:value), Other.new.method(:value), read(Plain.new)]
      before = Rutile.stats[:invalidation_count]
      Module.new { refine(Other) { def value = :refined } }
      p Rutile.stats[:invalidation_count] - before
    RUBY
  end

  def test_a_refined_negation_applies_to_the_result_of_a_comparison
    same_as_interpreter(<<~RUBY).counted("Integer#<")
      module Negation; refine(BasicObject) { def ! = :refined }; end
      using Negation
      def large?(number) = !(number < 2)
      show { large?(1) }
    RUBY
  end
end
