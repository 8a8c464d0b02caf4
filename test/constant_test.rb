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

  def test_constant_assignment
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
      module Outer; end
      def read = Outer::VALUE
      [1, 2.5].each { |value| show { Outer::VALUE = value; read } }
      show { Outer::Named = Class.new }
      show { Outer::A, Outer::B = 1, 2; Outer::C ||= 3; Outer::A &&= 4; ::TOP = [Outer::A, Outer::B, Outer::C] }
      [1, nil, Outer.freeze].each { |outer| show { outer::LATE = 1 } }
    RUBY
  end

  def test_a_class_body_autoloads_its_constant
    Dir.mktmpdir do |directory|
      files = { Box: "class Box; def a = 1; end", Tools: "module Tools; A = 2; end", Absent: "", Bad: "raise 'bad'" }
      files.each { |name, code| File.write("#{directory}/#{name}.rb", "p caller(0)\n#{code}") }
      same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
        #{files.keys}.each { |name| autoload name, "#{directory}/\#{name}.rb" }
        show { class Box; new.a; end }
        show { module Tools; A; end }
        show { class Absent; self; end }
        show { class Bad; end }
      RUBY
    end
  end
end
