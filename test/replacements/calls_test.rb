# frozen_string_literal: true

require "test_helper"

# C code calls methods, and asks about them, through the table of targets.
class CallsTest < RutileTest
  CALLEES = "require #{File.expand_path("../programs/callees", __dir__).dump}\nALL = Callees.crowd\n".freeze

  def test_each_kind_of_method_with_each_count_of_arguments
    same_as_interpreter(CALLEES + <<~RUBY).counted(:rb_f_public_send, :rb_funcallv_public, :rb_funcallv_kw)
      Callees::NAMES.product([[], [1], [1, { k: 2 }], [1, 2, 3, 4, 5], [1]]) do |name, arguments|
        Callees.survey(ALL.last(3)) { it.public_send(name, *arguments) }
        Callees.survey(ALL.last(3)) { it.public_send(name, *arguments, k: 3) { :block } }
        Callees.survey(ALL.last(3)) { it.public_send(name, *arguments) { :block } }
        Callees.survey(ALL.last(3)) { [it, 1].inject(name) }
        Callees.survey(ALL.last(3)) { it.to_enum(name, *arguments).size }
        Callees.survey(ALL.last(3)) { |one| [one].each_with_object([]).map { |e, _| e }.lazy.map(&name).first }
      end
      Callees::SHAPES.product([[], [1], [1, 2, 3]]) do |shape, arguments|
        maker = Class.new { class_eval("def initialize(\#{shape}) = p(local_variables, block_given?, caller(0, 2))") }.method(:new)
        show { maker.call(*arguments) && maker.call(*arguments) { 1 } && 1 }
      end
    RUBY
  end

  def test_conversions_and_questions_as_methods_change
    counters = same_as_interpreter(<<~RUBY)
      class Thing; def inspect = "thing"; end
      class Part < Thing; end
      def ask(it) = p(([[it]].flatten rescue $!.class), String.try_convert(it), Array(it), it.method(:respond_to?).(:to_ary),
                      defined?(it.to_str), it.instance_eval { defined?(to_ary) }, [it].index(Part.new), [it].eql?([Part.new]),
                      (Marshal.dump(it) rescue $!.class), [*[Thing]].any? { case it when *[it] then true end })
      [-> {}, -> { Thing.class_eval { def to_ary = [caller(0, 2)] } }, -> { Thing.send(:private, :to_ary) },
       -> { Part.class_eval { def ==(other) = p(:compared) } }, -> { Part.undef_method(:to_ary) },
       -> { Thing.class_eval { def method_missing(name, *) = name == :to_str ? "missing" : super } },
       -> { Thing.class_eval { def respond_to_missing?(name, all) = p([name, all]) && name == :to_str } },
       -> { Part.include(Module.new { attr_reader :to_str; def marshal_dump = 1 }) },
       -> { Module.new { refine(Part) { def to_a = [1] } } }, -> { Part.class_eval { def respond_to?(*all) = p(all) && super } },
       -> { Part.remove_method(:respond_to?); Thing.class_eval { def respond_to?(name) = false } }].each do |change|
        change.call
        3.times { |turn| show { ask([Part, Thing][turn % 2].new) } }
      end
    RUBY
    counters.counted(:rb_funcallv, :rb_check_funcall, :rb_obj_respond_to, :rb_ec_obj_respond_to, :obj_respond_to,
                     :opt_equality_by_mid_slowpath, :rb_vm_call_with_refinements)
  end

  def test_a_visibility_that_changes_without_a_report
    same_as_interpreter(<<~RUBY).counted(:rb_f_public_send, :obj_respond_to)
      class Thing; def one = 1; alias other one; private def two = 2; end
      def ask = p(Thing.new.method(:respond_to?).(:other), (Thing.new.public_send(:other) rescue $!.class))
      ask
      Thing.class_eval { private; define_method(:other, instance_method(:one)) }
      ask
    RUBY
  end

  def test_blocks_that_are_symbols_or_written_in_c
    replaced = %i[rb_funcall_with_block_kw rb_block_call_kw rb_callable_method_entry]
    same_as_interpreter(CALLEES + <<~RUBY).counted(*replaced)
      Callees::NAMES.product([[], [1], [{ k: 1 }]]) do |name, rest|
        Callees.survey(ALL.last(3)) { |one| name.to_proc.then { [it.call(one, *rest), it.call(one, *rest, k: 2) { 1 }] } }
        Callees.survey(ALL.last(3)) { |one| Set[one].each_entry.map(&name) }
      end
      class Walk; include Enumerable; private def each(*all, **options) = [yield(all), yield(options), p(caller(0, 2))]; end
      p Walk.new.to_a(1, k: 2), Walk.new.first, Walk.new.each_entry { break 1 }, Kernel.instance_method(:itself).bind_call(1)
    RUBY
  end

  def test_a_basic_method_that_is_redefined
    same_as_interpreter(<<~RUBY).counted(:rb_method_basic_definition_p)
      kind = Class.new(Hash)
      2.times { p kind.new.values_at(1); kind.define_method(:default) { |key| [key] } }
    RUBY
  end

  def test_events_of_methods_that_c_calls
    same_as_interpreter(<<~RUBY).counted(:rb_funcallv)
      class Thing; attr_accessor :to_s; def <=>(other) = 0; define_method(:+) { |other| 1 }; end
      TRACE = TracePoint.new(:a_call, :a_return) { p [it.event, it.method_id, it.callee_id] }
      class Starter; define_method(:inspect, &TRACE.method(:enable)); end
      def work = [[Thing.new, Thing.new].then { [it.max && 1, it.inject(:+)] }, [Thing.new.tap { it.to_s = "a" }, 1.5].join, [].dup]
      p work, TRACE.enable { work }, work
      TRACE.singleton_class.alias_method(:to_s, :enable)
      show { [TRACE].join && TRACE.disable }
    RUBY
  end

  def test_calls_while_threads_start
    same_as_interpreter(<<~RUBY).counted(:rb_funcallv)
      class Thing; def to_s = lambda { "a" }.call; end
      p Array.new(20) { [Thread.new { 1 }, Array.new(2000, Thing.new).join.size].then { |thread, size| thread.value + size } }
    RUBY
  end

  # Where C frames are large, the interpreter itself runs off the machine's stack here, and cannot rescue that.
  def test_recursion_through_a_comparison_can_be_rescued
    needs_calls_of :rb_funcallv
    same_as(Run.new("SystemStackError\n1\n" * 3, ""), <<~RUBY).counted(:rb_funcallv)
      class Nest; def ==(other) = [Nest.new] == [other]; end
      3.times { begin; Nest.new == 1; rescue SystemStackError => e; p e.class, e.backtrace.first(1).size; end }
    RUBY
  end

  def test_recursion_through_c_overflows
    same_as_interpreter(<<~RUBY).counted(:rb_f_public_send)
      def down = public_send(:down)
      Object.send(:public, :down)
      begin; down; rescue SystemStackError; p $!.class; end
    RUBY
  end
end
