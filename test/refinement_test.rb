# frozen_string_literal: true

require "test_helper"

class RefinementTest < RutileTest
  # A collection would empty the VM's stale caches.
  BOXES = <<~RUBY
    GC.disable
    class Plain; def value = :plain; def [](key) = :plain; end
    class Box < Plain; end
    module Unused; refine(Box) { def value = :refined; def [](key) = :refined }; end
  RUBY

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

  # The VM leaves the site's cache stale, and only a call on another class replaces it.
  def test_a_call_that_the_interpreter_made_before_the_site_was_compiled_is_not_remembered
    calls = ["(object) = object.value", "(object, ...) = object.value(...)", '(object) = object["key"]']
    calls.product([2, 3]) do |call, threshold|
      same_as_interpreter(<<~RUBY, "--call-threshold=#{threshold}").counted(:compiled_iseq_count)
        #{BOXES}
        def read#{call}
        p [read(Box.new), read(Plain.new), read(Plain.new)]
        class Box; def value = :box; def [](key) = :box; end
        p read(Box.new)
      RUBY
    end
  end

  def test_a_call_that_the_interpreter_made_after_the_site_was_compiled_is_not_remembered
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, :side_exit_count)
      #{BOXES}
      def read(object, hook = nil)
        hook&.enable(target: method(:read))
        hook&.disable
        object.value
      end
      p [read(Plain.new), read(Box.new, TracePoint.new(:line) {}), read(Plain.new)]
      class Box; def value = :box; end
      p read(Box.new)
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
