# frozen_string_literal: true

require "test_helper"

class LocalsTest < RutileTest
  def test_a_local_changes_type_in_a_loop
    same_as_interpreter(<<~RUBY).counted("Integer#+", "Float#+")
      def drift(total, i = 0)
        (total += i == 5 ? 0.5 : 1; i += 1) while i < 10
        total
      end
      2.times { show { drift(0) } }
    RUBY
  end

  def test_blocks_write_outer_locals
    same_as_interpreter(<<~RUBY).counted(:block_call)
      def twice = (yield; yield)
      def nested(a) = (b = 1; twice { c = b; twice { a += 0.5; b += c; c = b } }; [a + 1, b + 1])
      2.times { show { nested(1) } }
    RUBY
  end

  def test_closures_outlive_their_frame
    same_as_interpreter(<<~RUBY).counted("Integer#+")
      def counter(count) = [-> { count += 1 }, ->(value) { count = value }]
      step, reset = counter(0)
      show { [step.(), step.(), reset.(0.5), step.(), reset.(FIXNUM_MAX), step.()] }
    RUBY
  end

  def test_a_binding_reads_and_writes
    same_as_interpreter(<<~RUBY).counted("Integer#+")
      def change(scope) = scope.local_variable_set(:n, scope.local_variable_get(:n) + 0.5)
      def with_binding(n) = (n += 1; change(binding); n + 1)
      def through_block(n, &) = (n += 1; change(proc {}.binding); n + 1)
      3.times { show { [with_binding(1), through_block(1)] } }
    RUBY
  end

  # No hook tells of a string `eval`. Here it first comes when the method is hot, from a call that looks harmless.
  def test_each_way_to_evaluate_a_string_writes_a_hot_methods_locals
    { "Kernel" => "eval", "self" => "instance_eval", "Object" => "class_eval", "Comparable" => "module_eval" }
      .to_a.product(["n = 0.5", "eval('n = 0.5')", "[1].each { n = 0.5 }"]) do |(receiver, name), code|
      taken_in_both_tiers(<<~RUBY, :invalidation_count)
        def flat(name, code, n = 1) = (n += 1; #{receiver}.send(name, code); n + 1)
        def nested(name, code, n = 1) = (2.times { n += 1; #{receiver}.send(name, code); n += 1 }; n)
        60.times { flat(:equal?, nil); nested(:equal?, nil) }
        2.times { p flat(:#{name}, #{code.dump}), nested(:#{name}, #{code.dump}) }
      RUBY
    end
  end

  def test_eval_reads_and_writes
    same_as_interpreter(<<~RUBY).counted("Integer#+")
      def run(code, n = 1) = (n += 1; [eval(code), n + 1, local_variables])
      ["n", "n = 2.5", "n = 2**70", "other = n", "[1].each { n = nil }"].each { |code| show { run(code) } }
    RUBY
  end

  def test_hundreds_of_locals
    same_as_interpreter(<<~'RUBY').counted("Integer#+")
      names = Array.new(300) { |n| "v#{n}" }
      steps = names.each_cons(2).with_index.map { |(a, b), n| "#{b} = #{a} + #{n == 260 ? 0.5 : 1}" }
      eval "def many(v0) = (#{steps.join("; ")}; [#{names.join(", ")}])"
      2.times { |n| show { many(n) } }
    RUBY
  end

  def test_locals_start_as_nil
    same_as_interpreter(<<~RUBY).counted(:ruby_call)
      def maybe(set) = (a = b = c = 1 if set; [a, b, c])
      [true, false, true, false].each { |set| show { maybe(set) } }
    RUBY
  end

  def test_flip_flops
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
      def inclusive(list) = list.select { |n| true if (n % 4 == 0)..(n % 2 == 0) }
      def exclusive(list) = list.select { |n| true if (n % 4 == 0)...(n % 2 == 0) }
      def two(list) = list.map { |n| [(1 if (n == 1)..(n == 3)), (2 if (n == 2)..(n == 9)), "a" =~ /a/, $~] }
      def switch = ->(n) { (n == 1)..(n == 3) ? :on : :off }
      2.times { show { [inclusive([*1..9]), exclusive([*1..9]), two([*0..4])] } }
      show { first, second = switch, switch; [first[1], second[2], first[2], first[3], first[2]] }
    RUBY
  end
end
