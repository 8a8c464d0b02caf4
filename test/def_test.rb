# frozen_string_literal: true

require "test_helper"

class DefTest < RutileTest
  def test_def_takes_the_visibility_of_its_scope
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
      def top = 1
      class Box
        def open = 1
        def initialize = nil
        def respond_to_missing?(*) = false
        protected
        def guarded = 2
        private
        def hidden = 3
        [1].each { def in_block = 4 }
        def self.single = 5
        def outer = (def inner = 6)
      end
      show { [Box.new.send(:outer), Box.single, Object.private_method_defined?(:top)] }
      %i[public protected private].each { |kind| show { Box.send(:"\#{kind}_instance_methods", false).sort } }
      show { Box.new.hidden }
    RUBY
  end

  def test_module_function
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
      module Tools
        def self.method_added(name) = p([:instance, name, caller(0)])
        def self.singleton_method_added(name) = p([:singleton, name, caller(0)])
        module_function
        def both = 1
        public
        def one = 2
      end
      show { [Tools.both, Tools.private_instance_methods(false), Tools.public_instance_methods(false)] }
      show { Tools.one }
    RUBY
  end

  def test_def_in_evaluated_blocks_and_strings
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
      [Object.new, Class.new, 1, :a, nil, Object.new.freeze].each_with_index do |target, index|
        show { target.instance_eval { def own = 1 }; [target.own, target.singleton_methods] } unless index == 5
        show { target.instance_eval("def text = 2") rescue [$!.class, $!.backtrace] }
      end
      Box = Class.new
      show { Box.class_eval { private; def hidden = 1 }; Box.class_eval { def shown = 2 }; Box.new.shown }
      show { Box.class_eval("def text = 3"); Box.class_exec { def self.single = 4 }; [Box.new.text, Box.single] }
      show { Box.new.hidden }
    RUBY
  end

  def test_singleton_def_and_errors
    same_as_interpreter(<<~RUBY).counted(:compiled_iseq_count, side_exit_count: 0)
      $VERBOSE = true
      def give(object) = (def object.gift = :gift)
      Frozen = Class.new.freeze
      text = +"text"
      [text, text, nil, 1, 1.5, 2**64, :a, "cold".freeze, Frozen].each { |object| show { [give(object), object.gift] } }
      show { Frozen.class_eval { def late = 1 } }
      show { Class.new { def self.method_added(_) = raise("hook"); def any = 1 } }
    RUBY
  end
end
