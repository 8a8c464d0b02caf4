# frozen_string_literal: true

require "test_helper"

# A site that has no code for a call finds its method in the table of targets, and pushes the frame itself.
class TargetTest < RutileTest
  CALLEES = "require #{File.expand_path("programs/callees", __dir__).dump}\nALL = Callees.crowd\n".freeze

  def test_each_kind_of_method_with_each_kind_of_call
    taken_in_both_tiers(CALLEES + <<~'RUBY', :target_call)
      CALLS = ["()", "(1)", "(1, 2)", "(1, 2, 3, 4, 5)", "(1) { :block }", "(*list)", "(0, *list, **options, &block)",
               "(**options)", "(1, &:itself)", "(k: 5)", "(1, k: 5, l: 6)", "(1, z: 7, k: 5)", "(*list, **options, z: 1)"].freeze
      INPUTS = [[[], {}, nil], [[1], nil, proc { 1 }], [[1, { k: 2 }], Hash.new(5), nil], [[*1..30], { k: 4 }, nil],
                [[Hash.ruby2_keywords_hash({ k: 3 })], {}, nil], [[1, Hash.ruby2_keywords_hash({})], { "k" => 1, k: 2 }, nil]].freeze
      (Callees::NAMES - [:attribute=]).product(CALLS) do |name, call|
        site = eval("->(one, list, options, block) { one.#{name}#{call} }")
        INPUTS.first(call.match?(/\*/) ? 6 : 1).each { |input| Callees.survey(ALL) { site.call(it, *input) } }
      end
    RUBY
  end

  def test_a_hash_of_keywords_is_copied_or_kept_as_the_vm_does
    same_as_interpreter(<<~'RUBY').counted(:target_call, :rb_f_public_send)
      SHAPES = ["one", "*rest", "one, *rest", "*rest, last", "one = 0, *rest", "**options", "k: 1, **options"].freeze
      CALLS = ["take(*[hash])", "take(*[1, hash])", "take(**hash)", "public_send(:take, **hash)"].freeze
      HASHES = [Hash.ruby2_keywords_hash({ k: 2 }), *[{ k: 2, l: 3 }, {}].each { it.instance_variable_set(:@note, 1) }].freeze
      SHAPES.product([nil, :ruby2_keywords], CALLS, HASHES) do |shape, mark, call, hash|
        next if mark && !shape.end_with?("*rest")
        base = Class.new { class_eval("#{mark} def take(#{shape}) = [#{shape.scan(/one|rest|last|options/).join(", ")}]") }
        site = eval("->(one, hash) { one.#{call} rescue [] }")
        given = Array.new(12) { site.call(Class.new(base).new, hash).flatten.grep(Hash) }.flatten
        p given.map { [it, it.equal?(hash), Hash.ruby2_keywords_hash?(it), it.instance_variables] }.uniq
      end
    RUBY
  end

  def test_send_with_each_kind_of_method
    taken_in_both_tiers(CALLEES + <<~RUBY, :target_call)
      $VERBOSE = true
      Callees::NAMES.product([[], [1], [1, 2, 3], [1]]) do |name, list|
        Callees.survey(ALL) { it.send(name, *list) }
        Callees.survey(ALL) { it.__send__(name.name, list) { :block } }
      end
    RUBY
  end

  def test_super_and_forwarding_with_each_kind_of_method
    same_as_interpreter(CALLEES + <<~'RUBY').counted(:target_call)
      WAYS = ["def NAME(*all, **options) = super", "def NAME(...) = super", "def NAME(...) = super(0, ...)",
              "define_method(:NAME) { |*all, **options, &block| super(*all, **options, &block) }",
              "define_method(:NAME) { |*all| super(*all) }", "define_method(:NAME) { |*| super }",
              "ruby2_keywords def NAME(*all) = super(*all) { :own }", "def NAME(...) = ALL.rotate![0].NAME(...)"].freeze
      Callees::NAMES.grep_v(/defined[1-6]$|=/).product(WAYS) do |name, way|
        object = Class.new(ALL[4].class) { class_eval(way.gsub("NAME", name.name)) }.new
        site = eval("->(one, options) { case options when 0 then one.#{name} when 1 then one.#{name}(1, k: 2) { 3 } else one.#{name}(1, **options) end }")
        Callees.survey([0, 1, { k: 1 }, { z: 1 }, {}]) { site.call(object, it) }
      end
    RUBY
  end

  def test_a_leaf_method_has_a_frame_only_where_the_interpreter_gives_one
    taken_in_both_tiers(CALLEES + <<~RUBY, :target_call)
      class Callees::Base; def own = frozen?; end
      def work(all) = all.map { [it.class.superclass, it.frozen?] }.uniq
      4.times { p work(ALL.first(11)) }
      TracePoint.new(:call) { print it.method_id, " " }.enable { 2.times { p work(ALL), ALL.map(&:own) } }
    RUBY
  end

  def test_callees_that_are_redefined_traced_or_collected
    taken_in_both_tiers(CALLEES + <<~RUBY, :target_call)
      class Callees::Base; def twice(number, by = 2) = number * by; end
      def work = p(ALL.map { [it.twice(1), it.twice(2, 3), it.attribute, it.equal?(1)] }.uniq)
      trace = TracePoint.new(:call, :c_call) { print it.method_id, " " if %i[twice attribute equal?].include?(it.method_id) }
      [-> { RubyVM::YJIT.code_gc if defined?(Rutile) }, -> { trace.enable { work } }, -> { GC.compact },
       -> { trace.enable(target: ALL[0].method(:twice)) { work } rescue p $!.class },
       -> { ALL[10].class.class_eval { def twice(*all) = all } }, -> { Callees::Base.class_eval { def attribute = 1 } },
       -> { ALL[11].extend(Module.new { def equal?(other) = other }) }].each { |change| 3.times { work }; change.call; work }
    RUBY
  end

  def test_recursion_overflows
    same_as_interpreter(CALLEES + <<~RUBY).counted(:target_call)
      class Callees::Base; def down(depth) = ALL[depth % 12].down(depth + 1) + 1; end
      [-> { it.call }, -> { Fiber.new(&it).resume }].each { |run| run.(proc { begin; ALL[0].down(0); rescue SystemStackError; p $!.class; end }) }
    RUBY
  end
end
