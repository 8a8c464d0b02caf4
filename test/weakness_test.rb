# frozen_string_literal: true

require "test_helper"

# Code keeps nothing alive, and dies with what it names.
class WeaknessTest < RutileTest
  # `made` runs its block on a stack of its own, so that no stale word keeps the result.
  SETUP = <<~RUBY
    SEEN = ObjectSpace::WeakMap.new
    def made(&) = Thread.new { SEEN[yield] = true; nil }.join
    def age = 4.times { GC.start }
    def survivors = (age; SEEN.keys.size)
  RUBY

  def test_classes_singletons_constants_and_procs_are_freed
    in_both_tiers <<~'RUBY', :ruby_call, :constant_folded, :block_call, :super
      module Role; def act = super + 1; end
      class Actor; def act = 1; end
      def use(object) = object.act
      def build(klass) = klass.new
      def constant = HELD.size
      def call(callable) = callable.call
      made { Class.new(Actor).tap { |klass| 100.times { use(build(klass)) } } }
      made { Actor.new.extend(Role).tap { |actor| age; 100.times { use(actor) } } }
      made { Object.const_set(:HELD, [1]).tap { 100.times { constant }; Object.send(:remove_const, :HELD) } }
      made { Object.new.tap { |held| klass = Class.new { define_method(:act) { held } }; 100.times { use(klass.new) } } }
      made { RubyVM::InstructionSequence.compile("proc { 1 }").eval.tap { |code| 100.times { call(code) } } }
      use(build(Actor))
      p survivors
    RUBY
  end

  def test_a_loop_that_is_still_running_keeps_nothing
    in_both_tiers <<~RUBY, :ruby_call
      def run(box, i = 0)
        while (i += 1) < 400
          box[0].act(i)
          (box[0] = LASTING; p survivors) if i == 300
        end
      end
      LASTING = Class.new { def act(n) = [n] }.new
      box = []
      made { Class.new { def act(n) = n + 1 }.tap { box << it.new } }
      run(box)
    RUBY
  end

  def test_a_region_that_is_never_installed_keeps_nothing
    assert_prints_only "0\n", with_rutile(<<~RUBY, "--opt-threshold=50")
      #{SETUP}
      def use(object) = object.act
      made { Class.new { def act = [1] }.tap { |klass| 55.times { use(klass.new) } } }
      GC.start
      p SEEN.keys.size
    RUBY
  end

  def test_a_new_class_at_the_address_of_a_dead_one_is_another_class
    in_both_tiers <<~'RUBY', :invalidation_count
      SITES = Array.new(12) { eval("->(object) { object.value }") }
      p(SITES.flat_map { |site| Array.new(4) { |n|
        sum = Thread.new { object = Class.new { eval "def value = [#{n}]" }.new; Array.new(30) { site.(object)[0] }.sum }.value
        GC.start
        sum
      } })
    RUBY
  end

  def test_code_that_is_allocating_keeps_the_class_of_an_object_that_it_has_dropped
    optimized(<<~'RUBY').counted(:inlined_frame)
      def take(box) = (object = box[0]; box[0] = nil; object.describe)
      def fill(box) = (box[0] = $klass.new; nil)
      BOX = []
      Thread.new { $klass = Class.new { eval "def describe = [[1], [2], 10**30, 'tail'.freeze]" }; 50.times { fill(BOX); take(BOX) }; fill(BOX); $klass = nil }.join
      GC.stress = true
      result = take(BOX)
      GC.stress = false
      p result
    RUBY
  end

  def test_compaction_invalidates_nothing
    optimized(<<~RUBY).counted(:ruby_call)
      class Item; def label = NAME.size; end
      NAME = +"name"
      def work = Array.new(30) { Item.new.label }.sum
      def invalidations = defined?(Rutile) ? Rutile.stats[:invalidation_count] : 0
      3.times { 30.times { work }; GC.compact }
      before = invalidations
      GC.verify_compaction_references(expand_heap: true, toward: :empty)
      p [work, invalidations - before]
    RUBY
  end

  def test_compacting_collections_free_classes_too
    in_both_tiers <<~RUBY, :ruby_call
      GC.auto_compact = true
      def use(object) = object.act
      made { Class.new { def act = [1] }.tap { |klass| 100.times { use(klass.new) } } }
      p survivors
    RUBY
  end

  private

  def in_both_tiers(program, *paths)
    [same_as_interpreter(SETUP + program), optimized(SETUP + program)].each { |counters| counters.counted(*paths) }
  end
end
