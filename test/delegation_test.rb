# frozen_string_literal: true

require "test_helper"

class DelegationTest < RutileTest
  def test_forwarding_passes_each_kind_of_argument_natively
    same_as_interpreter(<<~'RUBY').counted(forward: 5..)
      def target(first, *rest, key: :none) = [first, rest, key, block_given? && yield, caller(0, 3)]
      def relay(...) = target(...)
      def escaped(...) = (binding; target(...))
      %i[relay escaped].each do |name|
        ["1", "1, 2, 3", "1, key: 2", "*[1, 2]", "**{ key: 1 }", "1, &-> { :block }", ""].each do |arguments|
          show { eval("#{name}(#{arguments})") }
        end
      end
    RUBY
  end

  def test_method_missing_is_called_natively_and_super_knows_why
    same_as_interpreter(<<~RUBY).counted(method_missing: 4..)
      class Ghost
        def method_missing(name, *rest, **keys) = name.start_with?("get") ? [name, rest, keys, block_given?] : super
        def bare = absent
        def with_parentheses = absent()
        def inspect = "ghost"
      end
      ghost = Ghost.new
      show { ghost.get_one(1, two: 2) }
      show { ghost.absent }
      show { ghost.bare }
      show { ghost.with_parentheses }
      show { ghost.get_late }
      Ghost.define_method(:get_late) { :defined }
      show { ghost.get_late }
    RUBY
  end
end
