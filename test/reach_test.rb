# frozen_string_literal: true

require "test_helper"

# What the fuzzer measures its programs by.
class ReachTest < RutileTest
  def test_each_thing_has_a_name_of_its_own
    names = with_rutile("puts Rutile.const_get(:Native).reachable").out.lines(chomp: true)
    assert_equal names.uniq, names
    assert_empty %w[splat Hash#fetch/1 Hash#fetch/2 exit_once deopt_once deopt_overflow] - names
  end

  def test_only_what_ran_is_reached
    program = <<~RUBY
      def work(n) = [{ a: n }.fetch(:a, 0), (1..n).none? { it > 9 }, { a: n }.each_key {}, 2**62 - 40 + n]
      50.times { work(it) }
      native = Rutile.const_get(:Native)
      puts native.reached.lines(chomp: true) & native.reachable.lines(chomp: true)
    RUBY
    reached = with_rutile(program, "--opt-threshold=10 --sync").out.lines(chomp: true)
    iterators = ["loop", "inlined loop"].map { "Enumerable#none?/0 (#{_1} over Span)" }
    assert_empty ["Hash#fetch/2", "Hash#each_key (framed)", "deopt_overflow", *iterators] - reached
    assert_empty reached & ["Hash#fetch/1", "Hash#each_value (framed)", "Array#none?/0 (loop over Items)"]
  end
end
