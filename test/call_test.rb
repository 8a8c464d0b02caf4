# frozen_string_literal: true

require "test_helper"

class CallTest < RutileTest
  def test_recursion
    same_as_interpreter(<<~RUBY).counted(:ruby_call, side_exit_count: 0..2)
      def paths(a, b) = a.zero? || b.zero? ? 1 : paths(a - 1, b) + paths(a, b - 1)
      show { paths(9, 9) }
    RUBY
  end

  def test_optional_rest_and_post_parameters
    same_as_interpreter(<<~RUBY).counted(ruby_call: (5..))
      def take(a, b = a * 2, c = b + 1, *rest, z) = [a, b, c, rest, z]
      show { [take(1, 2), take(1, 2, 3), take(1, 2, 3, 4), take(1, 2, 3, 4, 5), take(1, 2, 3, 4, 5, 6, 7, 8)] }
      show { take(1) }
    RUBY
  end

  def test_keywords
    same_as_interpreter(<<~RUBY).counted(ruby_call: (5..))
      def take(a, need:, fixed: 1, derived: need + a) = [a, need, fixed, derived]
      def open(a = nil, known: 0, **rest) = [a, known, rest]
      def plain(options) = [options]
      show { [take(1, need: 2), take(1, derived: 5, need: 3), open(x: 1, known: 2), open({ x: 1 }), plain(x: 1)] }
      show { take(1) }
      show { take(1, need: 2, extra: 3) }
      show { [take(1, **{ need: 2 }), open(**{}), open("text" => 1)] }
    RUBY
  end

  def test_splats
    same_as_interpreter(<<~RUBY).counted(splat: (2..))
      def take(a, b = :none, *rest) = [a, b, rest]
      def spread(list) = take(*list)
      [[1], [1, 2], [1, 2, 3], [], [*1..40], nil, 1..2, [1, { a: 1 }]].each { |list| show { spread(list) } }
    RUBY
  end

  def test_forwarding
    same_as_interpreter(<<~RUBY).counted(:ruby_call)
      def target(*list, key: nil, &block) = [list, key, block&.call]
      def dots(...) = target(0, ...)
      def anonymous(*, **, &) = target(*, **, &)
      ruby2_keywords def flagged(*list) = target(*list)
      2.times { show { [dots(1, key: 2) { 3 }, dots, anonymous(1, key: 2) { 3 }, flagged(1, key: 2), flagged({ key: 2 })] } }
    RUBY
  end

  def test_trivial_methods
    same_as_interpreter(<<~RUBY).counted(inlined_method: (2..))
      def answer = 42
      def identity(value) = value
      def nothing(_) = nil
      show { [answer, identity(1), identity(1.5 * 3), nothing(1)] }
      show { answer(1) }
    RUBY
  end

  def test_visibility
    same_as_interpreter(<<~RUBY).counted(:ruby_call)
      class Account
        def compare(other) = [other.balance, self.secret]
        protected def balance = [1].sum
        private def secret = [2].sum
      end
      show { Account.new.compare(Account.new) }
      show { Account.new.balance }
      show { Account.new.secret }
    RUBY
  end

  def test_send_with_changing_names
    same_as_interpreter(<<~RUBY).counted(send: (2..))
      def dispatch(name) = 12.send(name, 5)
      [:+, :-, :gcd, "*", :absent, 7].each { |name| show { dispatch(name) } }
    RUBY
  end

  def test_aliases_and_safe_navigation
    same_as_interpreter(<<~RUBY).counted(ruby_call: (2..))
      class Integer
        def original = [self, __method__, __callee__]
        alias renamed original
      end
      [1, nil].each { |n| show { [n&.original, n&.renamed] } }
    RUBY
  end

  def test_method_missing_and_refinements
    same_as_interpreter(<<~RUBY).counted(:dynamic_call)
      class Ghost; def method_missing(name, *list) = name == :known ? list : super; end
      using(Module.new { refine(Integer) { def halved = self / 2.0 } })
      2.times { p [Ghost.new.known(1, 2), 5.halved, (Ghost.new.unknown rescue $!.backtrace)] }
    RUBY
  end

  def test_hot_code_calls_an_undefined_method
    same_as_interpreter(<<~RUBY).counted(:invalidation_count, side_exit_count: 0)
      class Base; def value = 1; end
      class Box < Base; def bare = value; end
      class Never < Base; undef value; end
      def read(box) = box.value
      3.times { show { read(Box.new) }; show { read(Never.new) } }
      Box.undef_method(:value)
      3.times { show { read(Box.new) }; show { Box.new.bare } }
      class Box; def method_missing(name) = [:missing, name]; end
      show { [read(Box.new), Box.new.bare] }
    RUBY
  end
end
