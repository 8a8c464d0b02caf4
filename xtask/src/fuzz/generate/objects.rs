//! Method lookup, instance variables, constants and definitions.

use super::grammar::Theme;

/// The refinement has no `super`, whose target the VM's stale caches would decide.
pub const METHODS: Theme = Theme {
    definitions: &[
        "module Mixin
  def value = [:mixin, defined?(super) && super]
end
module Later
end
class Plain
  def initialize = (super(); @p = 1)
end
module Refined
end",
        "module Refined
  refine(Sub) { def value = [:refined, @p]; def tint = :refined }
end",
        "class Base
  include Later
  def value = `1 @p :base self nil`
  def other(z) = z
  def tint = :plain
  def guarded = 3
  protected :guarded
  alias aliased value
end
class `Sub Leaf`
  def `value other(z)` = [:sub, super]
end
using Refined if `true false false false`",
    ],
    statements: &[
        "show([o.value, tick, o.value])",
        "show([o.value, tick, o.value])",
        "y = o.value\ntick\nshow(o.value)",
        "show([value, tick, value, me.value])",
        "show([o.other(`any`), tick, o.other(`any`), o.aliased])",
        "show([o.guarded, tick, o.guarded, guarded])",
        "show([o.respond_to?(`:value :guarded :extra`), tick, o.respond_to?(:value), defined?(o.value)])",
        "show([o.is_a?(Mixin), o.class, tick, o.is_a?(Mixin), Mixin === o, o.class, o.nil?, !o, o == me, o != me])",
        "show(o.`send public_send __send__`(i < `round` ? :value : `:guarded :aliased :inspect :extra \"value\"`))",
        "show([o, me, 1, :a, 2.5, nil, s, v].map { |e| e.respond_to?(:value) ? e.value : e.frozen? })",
        "show([`class`.new.value, tick, `class`.new.value])",
        "show([Plain.new.frozen?, tick, Plain.new.instance_variables])",
        "show([o].map(&:value))",
        "show([o.tint, tick, me.tint, [o].map(&:tint), o.send(:tint)])",
        "show(o.method(:value).call)",
    ],
    changes: &[
        "`class`.class_eval { def value = `number` }",
        "`class`.define_method(:value) { `constant_value` }",
        "`class`.class_eval { def other(z, w = `tame`) = [z, w] }",
        "`class`.class_eval { attr_reader :q; alias value q }",
        "`class`.send(`:private :protected :public`, `:value :value :guarded :other`)",
        "`class`.`remove_method undef_method`(:value)",
        "`class`.`include prepend`(Mixin)",
        "Later.`include prepend`(Mixin)",
        "`Base Leaf`.define_method(:tint) { :late }",
        "`Later Mixin Base`.define_method(`:extra :value`) { :late }",
        "`$o $o $me`.define_singleton_method(:value) { :singleton }",
        "def $o.value = [:own, super]",
        "[$o, $me].each { |o| def o.value = `number` }",
        "[$o, $me].each { |o| o.singleton_class.`include prepend`(Mixin) }",
        "`$o $o $me`.extend(Mixin)",
        "`class`.class_eval { def method_missing(name, *) = name; def respond_to_missing?(name, _) = name == :extra }",
        "`class`.define_method(`:== :! :nil? :!= :class :is_a?`) { |*| :odd }",
        "`class`.define_method(:initialize) { @q = 5; @p = 6 }",
        "def Sub.new = Base.allocate",
    ],
    inputs: &["$o = o = `class`.new", "$me = me = `class`.new", "$o = o = me", "o = `nil 1 Base`"],
    ..Theme::EMPTY
};

pub const SHAPES: Theme = Theme {
    definitions: &["class Base
  attr_accessor :p, :q, :r
  def both = [@p, @q, @r]
  def put(z) = (@`p q r` = z; @`q r s` = z)
  def fill(count) = count.times { instance_variable_set(\"@f#{it}\", it) }
end
def reordered(*names) = `class`.allocate.tap { |o| names.each_with_index { |name, z| o.instance_variable_set(name, z + 10) } }
Pair = Struct.new(:left, :right`,:c,:d,:e,:f,:g,:h ,:c ,:c`)
Point = Data.define(:left, :right)
$pair = Pair.new(1, 2)"],
    statements: &[
        "show([o.p, o.q, tick, o.r, o.p])",
        "show([@p, @q, tick, @r, @p, defined?(@r)])",
        "show(`o me`.both)",
        "o.`p q r` = `num`\ntick\nshow(o.both)",
        "@`p q r s` = `num`\ntick\n@`p q r` = `factor`\nshow(both)",
        "@`p q` += `factor`",
        "@r ||= `factor`",
        "`t` = `@p @q o.p o.q` + `num`",
        "o.put(`factor`)\nshow(o.instance_variables.first(6))",
        "y = `class`.new.tap { |e| e.put(`num`); e.fill(i % `2 12`) }.both",
        "$pair.`left right` = `num`\nshow([$pair.left, tick, $pair.right])",
        "show(Point.new(`any`, `any`).`left right to_h`)",
        "show(Base.instance_exec(i) { |z| @count = (@count || 0) + z })",
    ],
    changes: &[
        "`$o $me $pair Base`.freeze",
        "`$o $me`.remove_instance_variable(`:@p :@q`)",
        "`$o $me`.instance_variable_set(`:@p :@r :@z`, `number`)",
        "`$o $me`.fill(`3 12 90`)",
        "`$o $me`.object_id",
        // So many variations make a class's shapes too complex.
        "[$o, $me].each { |o| 12.times { o.instance_variable_set(\"@c#{it}\", 1); o.remove_instance_variable(\"@c#{it}\") } }",
        "$pair = `Pair Point`.new(3.5, 4)",
        "show(`Pair Point`.new(`any`, `any`, &nil).left, Base.new(&nil).class)",
        "Base.class_eval { def p = 77 }",
    ],
    inputs: &[
        "$o = o = reordered(`:@q,:@p :@r,:@q,:@p :@z,:@p,:@q :@q`)",
        "$me = me = reordered(`:@q,:@p :@r,:@q,:@p :@z,:@p,:@q`)",
        "$o = o = reordered(:\"@w#{i}\", :@q, :@p)",
        "$o = o = o.`dup clone freeze`",
        "$o = o = me",
    ],
    ..Theme::EMPTY
};

pub const CONSTANTS: Theme = Theme {
    definitions: &["LIMIT = `tame`
KIND = `class`
module Config
  LIMIT = `number`
  LIST = [1, 2, 3]
  def self.limit = LIMIT
end
class Base
  @@count = 0
  def self.bump(z) = (@@count += z)
end
$number = 1
def reset(owner, name, value)
  owner.send(:remove_const, name) if owner.const_defined?(name, false)
  owner.const_set(name, value)
end"],
    statements: &[
        "show([LIMIT, tick, LIMIT, ::LIMIT])",
        "`t` = `LIMIT Config::LIMIT Config.limit` + (tick; LIMIT) * `factor`",
        "show([Config::LIST[n], tick, Config::LIST.size, Config.limit])",
        "show([KIND.new, o.is_a?(KIND), tick, KIND === o, o.instance_of?(KIND)])",
        "show([defined?(EXTRA), tick, defined?(Config::LIMIT), (i.odd? ? Config : o.class)::LIMIT])",
        "show(Base.bump(`factor`))",
        "$number += `factor`\ntick\nshow($number)",
    ],
    changes: &[
        "reset(`Object Object Config Base Sub`, :LIMIT, `number`)",
        "reset(`Object Config`, :LIMIT, `number`)",
        "reset(Object, `:KIND :KIND :EXTRA`, `Base Sub Leaf Integer Comparable`)",
        "reset(Config, :LIST, `array`)",
        "Config::LIST.`pop clear freeze`",
        "`Object Config`.send(:remove_const, :LIMIT)",
        "Config.private_constant(:LIMIT)",
        "Base.`include prepend`(Config)",
        "def Config.const_missing(name) = 13",
        "Warning[:deprecated] = true; Config.deprecate_constant(:LIMIT)",
        "Base.class_variable_set(:@@count, `number`)",
        "trace_var(:$number) { |z| show(z) }",
    ],
    ..Theme::EMPTY
};

/// `class` and constant assignment cannot be written in a method, except in the body of `class << object`.
pub const DEFINITIONS: Theme = Theme {
    definitions: &["class Base
  def made = 0
end
HOLDER = Module.new
Parent = Class.new(Base)
OPEN = lambda do |parent|
  class HOLDER::Kind < parent
    tick
    `public public private protected`
    def made = `number`
  end
  HOLDER::Kind.new
end
ASSIGN = lambda do |z|
  module HOLDER::Space
    `module_function public`
    def made = `tame`
  end
  HOLDER::Space::VALUE `= ||= ||=` z
end"],
    statements: &[
        "show([OPEN.call(`Base Base Parent`).made, tick, HOLDER::Kind.superclass])",
        "show([ASSIGN.call(`factor`), tick, HOLDER::Space::VALUE, HOLDER::Space.singleton_methods])",
        "show([o.made, (def made = `number`), tick, o.made, made])",
        "def o.made = `number`\ntick\nshow(o.made)",
        "`class`.class_eval { `private protected public public`; def made = `number` }\nshow([made, o.made])",
        "`o o x`.instance_eval { def made = `number` }\nshow(o.made)",
        "y = class << `o o me x`\n  tick\n  OWN ||= `number`\n  def made = OWN\n  OWN\nend\nshow(o.made)",
    ],
    changes: &[
        "HOLDER.constants.sort.each { HOLDER.send(:remove_const, it) }",
        "HOLDER.const_set(`:Kind :Space`, `1 Base Comparable`)",
        "HOLDER.private_constant(`:Kind :Space`)",
        "`HOLDER Base Sub $o $me`.freeze",
        "def Base.`inherited method_added`(z) = show([z, caller(0, 3)])",
        "def HOLDER.const_added(z) = show([z, caller(0, 3)])",
        "def $o.singleton_method_added(z) = show([z, caller(0, 3)])",
    ],
    inputs: &["$o = o = `class`.new", "$o = o = me", "x = `constant_value`"],
    ..Theme::EMPTY
};
