# frozen_string_literal: true

# A method of each kind, and of each shape of parameters, which shows what it was given.
module Callees
  SHAPES = ["", "a", "a, b", "a, b = [a]", "a = 1, b = 2, c = 3", "*rest", "a, *rest", "a, b = 2, *rest, c", "a = 1, c",
            "a, k: 1, l: [a]", "k:", "a = 0, **options", "*rest, k: 1, **options, &block", "a, &block",
            "a, **nil"].freeze

  # Its methods are aliased from another class.
  module Mixin
    def mixed(*rest) = [__method__, __callee__, rest, caller(0, 2)]
  end

  # Sites meet too many of its subclasses to have code for each.
  class Base
    include Mixin

    attr_accessor :attribute
    alias aliased mixed
    alias format_like format

    def initialize = @attribute = self.class.superclass.name
    def inspect = "#<callee>"
    def anonymous(*, **) = gathered(*, **)
    def forwards(...) = gathered(...)
    def gathered(*rest, **options) = [rest, options, options.default, block_given? && yield]
    ruby2_keywords def marked(*rest) = gathered(*rest)
    protected def guarded(*rest) = rest
    private def hidden(*rest) = rest

    SHAPES.each_with_index do |shape, index|
      body = "[binding.then { |b| b.local_variables.map { b.local_variable_get(it).then { Proc === it || it } } }]"
      class_eval("def plain#{index}(#{shape}) = #{body} << caller(0, 2)", __FILE__, __LINE__)
      class_eval("define_method(:defined#{index}) { |#{shape}| #{body} << caller(0, 2) }", __FILE__, __LINE__)
    end
  end

  # It has every method.
  module Ghost
    def respond_to_missing?(name, privately) = name == :absent || privately
    def method_missing(name, *rest, &block) = name == :absent ? [name, rest, block&.call] : super
  end

  NAMES = [*SHAPES.each_index.flat_map { [:"plain#{it}", :"defined#{it}"] },
           :attribute, :attribute=, :aliased, :anonymous, :forwards, :marked, :guarded, :hidden, :absent, :unknown,
           :frozen?, :equal?, :instance_variable_get, :format_like, :respond_to?].freeze

  def self.crowd = Array.new(12) { |index| Class.new(Base) { include Ghost if index % 5 == 4 }.new }

  # Prints each different outcome of the block for the objects.
  def self.survey(objects)
    outcomes = objects.map do |object|
      yield object
    rescue StandardError => e
      [e.class, e.message.gsub(/0x\h+/, ""), e.backtrace.first(3)]
    end
    p outcomes.uniq
  end
end
