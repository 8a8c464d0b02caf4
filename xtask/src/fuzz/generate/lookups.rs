//! Lookups that are remembered or done without the VM, and calls that need less than its set-up.

use super::grammar::Theme;

/// More classes than a site has code for.
pub const CROWDS: Theme = Theme {
    definitions: &["class Base\n  attr_reader :p\n  def value(z = 0) = z\nend
def crowd = Array.new(`9 24`) { |z| Class.new(z.odd? ? Sub : Base) { define_method(:\"k#{z % 3}\") { z } }.new }
def member = $crowd[`0 1 4 7`]
class Ghost < Base
  def method_missing(name, *rest) = name.start_with?(\"to_\") ? super : [name, rest]
end
$crowd = crowd"],
    statements: &[
        "show($crowd.map { |e| tick; e.respond_to?(`symbol`) })",
        "show([*$crowd, x, a, s].map { |e| e.respond_to?(`:value :k0 :puts :fork x`, `true false x`) })",
        "show(%i[a b k0 k1 k2 p value size puts].map { |e| tick; `o x member`.respond_to?(e) })",
        "show($crowd.map { |e| tick; e.value(`factor`) })",
        "show($crowd.map { |e| e.public_send(`:value :value :p :k0 \"value\"`) rescue $!.class })",
        "show($crowd.map { |e| e.`send __send__`(`:value :value :p \"value\" \"k0\"`, *`[] [] [i] [h]`) rescue $!.class })",
        "show([`o me`.public_send(:value, `any`), tick, (`o x`.public_send(`:value :p :itself`) rescue $!.class)])",
        "show($crowd.map { |e| e.`value p k0 size frozen? equal?`(`*[] *[i] *v **h &:size`) rescue $!.class })",
        "show([$crowd.index(member), $crowd.eql?($crowd.rotate), [member, Ghost.new].flatten.size, member.dup.class])",
        "show([Base.method(:new).call.class, (member.method(:respond_to?).call(`symbol`)), defined?(size), defined?(puts)])",
        "show([([member, `1 x`].inject(`:value :k0 :equal?`) rescue $!.class), (case x when *$crowd then 1 end)])",
        "show([Class.new(Hash).new.values_at(1), (Marshal.dump(Base.new).size rescue $!.class)])",
        "show([($crowd.each_slice(2).to_h { [it.first, 1] }.keys.lazy.map(&`:value :p :k0`).first(2) rescue $!.class)])",
        "show([(`:value :p`.to_proc.call(member) rescue $!.class), Kernel.instance_method(:itself).bind_call(i)])",
        "show(Ghost.new.then { |e| [e.`a k1 size`(`any`), tick, e.public_send(`symbol`), e.respond_to?(:a)] })",
    ],
    changes: &[
        "`Base Sub member.class member.singleton_class`.class_eval { def `value k0 size a`(z = 0) = caller(0, 2) }",
        "`Base Sub member.class`.send(`:private :protected :undef_method`, `:value :p`)",
        "`Base Sub member.class`.`include prepend`(Module.new { def `value k1 b`(z = 0) = :mixed })",
        "`Base Sub member.class`.class_eval { def `respond_to? respond_to_missing?`(name, all = false) = name == :a }",
        "Base.class_eval { def public_send(*) = :other }",
        "Module.new { refine(`Base Sub`) { def `value a`(z = 0) = :refined } }",
        "$crowd = crowd; GC.start(full_mark: `true false`); $crowd = crowd",
        "4.times { GC.start(full_mark: false) }",
    ],
    inputs: &["$crowd = crowd", "$crowd.rotate!", "x = `symbol`"],
    ..Theme::EMPTY
};

/// Hashes of each layout, with keys that are constant, computed, or only hash like another.
pub const TABLES: Theme = Theme {
    definitions: &["class Key < String\nend
Like = Struct.new(:hash) { def inspect = \"like\" }
KEY = \"k1\".freeze
def table(size) = (0...size).to_h { |z| [[\"k#{z / 3}\", :\"k#{z / 3}\", z / 3][z % 3], z] }
$table = table(`2 7 9 40 300`)
$set = $table.keys.to_set"],
    statements: &[
        "show([$table[`\"k0\" \"k2\" KEY :k0 :k9 1 n s`], tick, $table[`\"k0\" \"é\" KEY :k1 x`]])",
        "show([$table[\"k#{i % 5}\"`.freeze .b .to_sym .itself`], tick, $table.key?(`\"k1\" KEY :k2 2 s x`)])",
        "show($table.fetch(i.odd? ? `:k0 KEY` : `:a \"b\" x`) { |e| tick; `next break` [e, caller(0, 2)] if `test`; `any` })",
        "y = $table.fetch(`:k0 :a KEY i`) do |e|\n  `body`\n  e\nend",
        "`$table h`.`each_key each_value each` { |`e e,f *e`| tick; show(e); break if (y = !y) == false }",
        "show([`t`, $set.include?(`:k0 :a KEY \"k0\" 1 x`), tick, `t`])",
        "show([[:a, 1, nil, `any`].include?(`:a :b 1 nil x`), tick, v.include?(n), [nil, x].any?])",
        "show(v.dup.then { |w| [w.shift, tick, w.size, w.first, Array(w).equal?(w.`to_a to_ary`)] })",
    ],
    changes: &[
        "$table.`clear shift freeze compare_by_identity rehash`",
        "$table.delete(`\"k0\" KEY :k0 1`)",
        "$table[`\"é\" \"b\" :a Key.new(\"k2\") Like.new(KEY.hash)`] = `number`",
        "$table = table(`0 7 9 40 300`)",
        "$table.default_proc = proc { |_, key| [key] }",
        "$set = Set[Key.new(\"k0\"), Like.new(`KEY :a 1`.hash)]",
        "`String Symbol Integer NilClass`.prepend(Module.new { def ==(other) = equal?(other) || other.nil? })",
        "Hash.prepend(Module.new { def `[] fetch each_key each_value default`(*) = (print(:other); super) })",
        "Array.prepend(Module.new { def `shift include? any? to_a`(*) = (print(:other); super) })",
        "`1 4`.times { GC.start(full_mark: false) }",
    ],
    inputs: &["$table = table(`0 7 9 40 300`)", "x = `symbol`", "x = `string`", "$v = v = `array`"],
    ..Theme::EMPTY
};

/// Keywords that are empty, `super` in blocks, and the variables of modules.
pub const LIGHT_CALLS: Theme = Theme {
    definitions: &["def takes(z, k0: 0, **rest) = [z, k0, rest]
def gathers(*all) = all
def passes(...) = takes(...)
def yields(z, options) = yield(z, **options)
class Base
  def climb(z) = [z, block_given?, self.class]
end
class Sub
  def climb(z) = [z].map { |e| $climb = proc { `super super(e)` }; tick; 1.then { `super super(e) $climb.call` } }
end
class Relay
  define_method(:takes) { |*all, **rest| super(*all, **rest) }
  ruby2_keywords def gathers(*all) = super(*all)
  def passes(...) = super
end
class Settings
  @first = `tame`
  class << self
    attr_accessor :first, :second
    def both = [@first, tick, @second, @first]
  end
end
class Local < Settings
end
$options = `{} {} nil`"],
    statements: &[
        "show([`takes gathers passes`(`any`, **$options), tick, `takes gathers`(*[x], **$options)])",
        "show([Relay.new.takes(`x *v *a`, `k0:i **$options **h`), tick, Relay.new.`gathers passes`(`x *v`, `k1:i **$options`)])",
        "show([v.first(**$options), tick, yields(`v x a`, $options) { |`e e,f *e e,k0:1`| e }])",
        "show([`Sub Leaf`.new.climb(`any`), `o me`.climb(`factor`) { }])",
        "show([Sub.new.climb(i), (`o me x`.instance_exec(&$climb) rescue $!)])",
        "show([`Settings Local`.both, Settings.first, tick, `Settings Local`.`first second`])",
        "Settings.first = `num`\n`body`\nshow(Settings.first)",
        "show([Thread.current.equal?(Thread.main), tick])",
    ],
    changes: &[
        "$options = `hash`",
        "$options = `nil 1 $h`",
        "$options&.store(:k0, `number`)",
        "Sub.include(Module.new { def climb(z) = :between })",
        "Base.class_eval { def climb(z) = caller(0, 3) }",
        "Leaf.define_method(:climb, &$climb)",
        "`Settings Local`.`first second` = `number`",
        "`3 90`.times { Settings.instance_variable_set(\"@v#{it}\", it) }",
        "Settings.`remove_instance_variable(:@first) freeze`",
    ],
    inputs: &["$options = `hash`", "$options = `{} nil`", "x = Hash.ruby2_keywords_hash({ k0: 1 })", "x = `array`"],
    ..Theme::EMPTY
};
