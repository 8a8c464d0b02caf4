# frozen_string_literal: true

require "test_helper"

class ConstantTest < RutileTest
  def test_lexical_inherited_and_scoped
    same_as_interpreter(<<~RUBY).counted(constant_folded: (3..))
      LIMIT = 1
      class Base; DEPTH = 2; end
      module Outer
        WIDTH = 3
        class Inner < Base; def all = [LIMIT, DEPTH, WIDTH, Outer::WIDTH, ::LIMIT]; end
      end
      3.times { show { Outer::Inner.new.all } }
    RUBY
  end

  def test_missing_and_private
    same_as_interpreter(<<~RUBY).counted(:constant_folded)
      module Vault
        OPEN = 1
        SECRET = 2
        private_constant :SECRET
      end
      module Lazy; def self.const_missing(name) = [name, @asked = (@asked || 0) + 1]; end
      def read(scope) = scope::OPEN
      3.times do
        show { [Vault::OPEN, Lazy::ANY, read(Vault), read(Lazy), defined?(Vault::ABSENT)] }
        show { Vault::SECRET }
        show { Absent }
      end
    RUBY
  end

  def test_one_body_in_several_scopes
    same_as_interpreter(<<~RUBY).counted(:constant_folded)
      def label_of(owner) = class << owner; def label = LABEL; end
      classes = Array.new(3) { |n| Class.new.tap { |owner| owner.singleton_class.const_set(:LABEL, n) } }
      classes.each { |owner| label_of(owner) }
      3.times { show { classes.map { |owner| [owner.label, owner.label, Math::PI] } } }
    RUBY
  end

  def test_globals_and_class_variables
    same_as_interpreter(<<~RUBY).counted("Integer#+": (2..))
      class Registry
        @@count = 0
        def self.bump = [@@count += 1, $total += 2]
      end
      $total = 0
      2.times { show { Registry.bump } }
      trace_var(:$total) { |value| p [:traced, value] }
      show { Registry.bump }
    RUBY
  end
end
