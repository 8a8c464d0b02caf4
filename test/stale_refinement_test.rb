# frozen_string_literal: true

require "test_helper"

# The VM lets a site's cache of a refined method go stale, until a call on another class replaces it.
class StaleRefinementTest < RutileTest
  # A collection would empty the VM's stale caches.
  BOXES = <<~RUBY
    GC.disable
    class Plain; def value = :plain; def [](key) = :plain; end
    class Box < Plain; end
    module Unused; refine(Box) { def value = :refined; def [](key) = :refined }; end
  RUBY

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

  # Only the interpreter meets the refined method: under a hook, each call exits. The first box unsettles the names.
  def stale_after_exits(call, other, between = "")
    <<~RUBY
      #{BOXES}
      NAMES = %i[value [] to_s ! + <]
      NAMES.drop(2).each { |name| Plain.define_method(name) { |*| "plain" } }
      boxes = Array.new(3) { Class.new(Plain) }
      boxes.product(NAMES) { |box, name| Module.new { refine(box) { define_method(name) {} } } }
      def read(object, ...)
        #{call}
      end
      hook = TracePoint.new(:line) {}
      boxes.each do |box|
        30.times { hook.enable { read(#{other}) } if it.zero?; read(#{other}) }
        p [hook.enable { read(box.new) }, Array.new(30) { read(#{other}) }.uniq]
        #{between}
        NAMES.each { |name| box.define_method(name) { |*| "box" } }
        p hook.enable { read(box.new) }
      end
    RUBY
  end

  def test_a_native_call_between_two_that_the_interpreter_makes_ends_a_stale_cache
    calls = ["object.value", "object.value(...)", 'object["key"]', "!object"].product(["Plain.new"])
    [*calls, [%("\#{object}"), "1"], ["!(object || 1 < 0)", "nil"]].each do |call, other|
      same_as_interpreter(stale_after_exits(call, other)).counted(:compiled_iseq_count, :side_exit_count)
    end
    optimized(stale_after_exits("object.value", "Plain.new"))
  end

  def test_an_operator_that_the_interpreter_would_call_ends_a_stale_cache
    calls = { "object + 2.0" => "1", "object < 2" => "1.5", "(object + 3) & 255" => "2**70" }
    calls.each do |call, other|
      program = "class String; def &(_) = self; end\n#{stale_after_exits(call, other)}"
      same_as_interpreter(program).counted(:side_exit_count)
      same_as_interpreter(program.gsub("hook.enable", "self.then")).counted(:compiled_iseq_count)
    end
  end

  def test_a_super_that_finds_another_class_ends_a_stale_cache
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count)
      #{BOXES}
      module Passing; def value = super; end
      boxed, plain = [Box, Plain].map { Class.new(it) { include Passing }.new }
      p [plain.value, boxed.value, plain.value]
      class Box; def value = :box; end
      p boxed.value
    RUBY
  end

  def test_a_negation_that_needs_no_call_ends_a_stale_cache_at_a_site_of_many_classes
    program = stale_after_exits("!object", "OTHERS.rotate!.first").gsub("hook.enable", "self.then")
    same_as_interpreter("OTHERS = Array.new(20) { Class.new.new }\n#{program}").counted(:compiled_iseq_count)
  end

  def test_a_stale_cache_ends_though_the_code_that_bypassed_it_has_been_collected
    program = stale_after_exits("object.value", "Plain.new", "RubyVM::YJIT.code_gc if defined?(Rutile)")
    same_as_interpreter(program).counted(:code_gc_count, :side_exit_count)
  end

  def test_a_stale_cache_ends_after_many_refined_methods_have_changed
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, :side_exit_count)
      class Many; end
      40.times.map { :"name\#{it}" }.each do |name|
        Module.new { refine(Many) { define_method(name) {} } }
        Many.new.respond_to?(name)
        Many.define_method(name) {}
      end
      #{stale_after_exits("object.value", "Plain.new")}
    RUBY
  end

  def test_a_cache_that_no_native_call_has_passed_stays_as_stale_as_in_the_interpreter
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, :side_exit_count)
      #{BOXES}
      def read(object) = object&.value
      TracePoint.new(:call) {}.enable do
        p [read(nil), read(Box.new)]
        class Box; def value = :box; end
        p read(Box.new)
      end
    RUBY
  end
end
