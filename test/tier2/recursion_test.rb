# frozen_string_literal: true

require "test_helper"

# Regions that call themselves without frames.
class Tier2RecursionTest < RutileTest
  # `leaf` is reached far below the outermost call, with a local, a pending operand and an Array in each frame above it.
  DESCENT = <<~RUBY
    def descend(depth, leaf)
      return leaf * 2 if depth == 0
      mine = [depth, depth * 0.5]
      depth + descend(depth - 1, leaf) + mine[0]
    end
    30.times { descend(12, it) }
  RUBY

  def frameless(program, options = "") = optimized(program, options).counted(:frameless_call)

  def test_results_agree
    frameless(<<~RUBY).counted(deopt_frame: 0)
      def fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2)
      def tak(x, y, z) = y < x ? tak(tak(x - 1, y, z), tak(y - 1, z, x), tak(z - 1, x, y)) : z
      def rotate(n, a, b, c, d) = n == 0 ? [a, b, c, d] : rotate(n - 1, b, c, d, a)
      show { [fib(20), tak(12, 8, 4), rotate(3, 0, 0, 0, 0), rotate(202, 1, :b, "c", 4.5)] }
    RUBY
  end

  def test_a_surprise_at_the_bottom_gets_every_frame
    ["FIXNUM_MAX", "1.5", "nil", <<~RUBY].each do |leaf|
      Class.new { def *(_) = (pp caller(0, 40); 1) }.new
    RUBY
      frameless("#{DESCENT}show { descend(25, #{leaf}) }").counted(:deopt_count, :rebuilt_object)
    end
  end

  def test_waiting_frames_have_their_locals
    frameless(<<~RUBY)
      def walk(depth, gone, last)
        gone = nil
        kept = depth * 3
        below = depth == 0 ? (last ? [] : 0) : walk(depth - 1, depth, last)
        last ? below << binding : below + kept
      end
      30.times { walk(12, 1, false) }
      show { walk(9, 1, true).map { |scope| %i[depth gone kept].map { scope.local_variable_get(it) } } }
    RUBY
  end

  def test_methods_that_call_each_other
    frameless(<<~RUBY).counted(:polymorphic_site)
      Number = Struct.new(:value) { def evaluate(x) = value }
      Input = Struct.new(:scale) { def evaluate(x) = x * scale }
      Sum = Struct.new(:left, :right) { def evaluate(x) = left.evaluate(x) + right.evaluate(x) }
      Mask = Struct.new(:inner, :bits) { def evaluate(x) = inner.evaluate(x + 1) & bits }
      def tree(n) = n < 2 ? [Number, Input][n].new(3) : n.even? ? Sum.new(tree(n - 1), tree(n - 2)) : Mask.new(tree(n - 3), 1023)
      top = Sum.new(tree(18), Sum.new(tree(21), tree(1)))
      show { Array.new(60) { top.evaluate(it) } }
      show { top.evaluate(0.5) }
    RUBY
  end

  def test_blocks_and_closures_within
    frameless(<<~RUBY)
      Node = Struct.new(:value, :children)
      def grow(depth) = Node.new(depth, Array.new(depth) { grow(it) })
      def total(node) = node.value + node.children.sum { total(it) }
      def search(node, wanted) = (node.children.each { return true if search(it, wanted) }; node.value == wanted)
      def visit(node, counter) = (counter.call; node.children.each { visit(it, counter) }; counter.call)
      root, count = grow(9), 0
      show { [total(root), search(root, -1), search(root, 8), visit(root, -> { count += 1 }), count] }
      root.children[7].children[5].children[2].value = "text"
      show { total(root) }
    RUBY
  end

  def test_the_outermost_call_may_have_a_block_or_another_name
    frameless(<<~RUBY).counted(:deopt_frame)
      def count(n) = n == 0 ? 0 : count(n - 1) + (block_given? ? 100 : 1)
      alias other count
      30.times { count(12) }
      show { [count(9) {}, other(9), Array.new(40) { count(9) {} }.uniq] }
    RUBY
  end

  def test_a_retry_keeps_its_locals
    optimized(<<~RUBY)
      def attempt(n, step)
        tries = (tries || 0) + 1
        n == 0 ? tries : attempt(n - step, 1) + tries
      rescue TypeError
        step = 1
        retry
      end
      show { Array.new(40) { attempt(9, it < 35 ? 1 : nil) }.uniq }
    RUBY
  end

  def test_failing_guards
    frameless("#{DESCENT}show { Array.new(200) { descend(20, it) } }", "--fail-guards=30").counted(:deopt_injected)
  end
end
