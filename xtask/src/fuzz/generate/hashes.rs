//! Hashes that are written, merged and copied, and variables and constants that are found by name.

use super::grammar::Theme;

pub const WRITES: Theme = Theme {
    definitions: &["def shelf(size) = (0...size).to_h { |z| [[\"k#{z / 3}\", :\"k#{z / 3}\", z / 3][z % 3], z] }
def gather(**all) = all
$shelf = shelf(`0 3 7 8 15 40`)
$extra = shelf(`0 2 9`).transform_values(&:to_s)"],
    statements: &[
        "$shelf[`:k0 :a \"k1\" \"b\" i%11 nil`] = `tame`\ntick\nshow([$shelf.size, $shelf.any?, $shelf.empty?])",
        "$shelf[\"k#{i % 13}\"`.freeze .b .to_sym .itself`] = `num`\nshow($shelf.keys.last.frozen?)",
        "show([$shelf.delete(`:k0 :a \"k1\" i%11`), tick, $shelf.store(`:k1 \"k2\" 1.5`, i), $shelf.to_a.last(2)])",
        "show($shelf.`merge dup.update dup.merge!`(`$extra $shelf h {a:i}`).then { |e| [e, tick, e[:none]] })",
        "show([$shelf.dup, tick, $shelf.to_h.equal?($shelf.to_hash), $shelf.compact.size])",
        "show([{ a: `num`, \"b\" => `tame` }, { a: tick, b: i }, { `i s :a` => 1, k0: 2 }, { k0: 1 }, {}])",
        "show([{ k0: i, **$extra }, gather(a: `num`, b: `tame`), Hash[:a, 1, `:a :b s`, 2]])",
        "show([$shelf.slice(:k0, \"k1\", 2), $shelf.except(:k1).size, $shelf.values_at(:k0, 1), $shelf.member?(:a)])",
        "show([($shelf.keys * 9).uniq.size, -\"k#{i}\", (\"k#{i % 7}\" * 3).hash == (\"k#{i % 7}\" * 3).b.hash])",
        "show({ [i % 3, :a, [Base]] => 1, [`tame`] => 2 }.values_at([`0 1`, :a, [Base]], [`tame`]))",
        "$shelf.each_key { |e| tick; `$shelf.delete(e) $shelf[e]=i $shelf[:late]=1` }\nshow($shelf)",
    ],
    changes: &[
        "$shelf.`clear shift freeze compare_by_identity rehash object_id`",
        "$shelf = shelf(`0 7 8 16 40`)",
        "$extra = `hash`",
        "$extra = { 1.5 => 1, [1] => 2, k0: 3 }",
        "$shelf.default_proc = proc { |_, key| [key] }",
        "Hash.prepend(Module.new { def `[]= delete initialize_copy initialize_dup`(*); print(:other); super; end })",
        "`1 4`.times { GC.start(full_mark: false) }",
    ],
    inputs: &["$shelf = shelf(`0 7 8 16 40`)", "$shelf = $shelf.dup", "$extra = shelf(`1 8 20`)"],
    ..Theme::EMPTY
};

pub const NAMES: Theme = Theme {
    definitions: &["module Marked\n  attr_reader :mark\n  def marks = [@mark, defined?(@mark), tick, @mark]\nend
Object.include(Marked)
def marked(z) = [Base, String, Module][z % 3].new.tap { |e| e.instance_variable_set(\"@u#{z}\", z) }
$marked = Array.new(`4 30`) { |z| marked(z).tap { |e| e.instance_variable_set(:@mark, z) if z.even? } }
LIMIT = 1
module Limits
  class << self
    def limit = [LIMIT, tick, [0].map { LIMIT }]
  end
end"],
    statements: &[
        "show($marked.map(&:marks))",
        "show($marked.map { |e| [e.mark, e.instance_variable_get(:@mark), e.instance_variable_defined?(:@u1)] })",
        "Thread.current[:mark] = `tame`\nshow([Thread.current[`:mark :none`], tick, Fiber.new { Thread.current[:mark] }.resume])",
        "show([Limits.limit, `Limits Limits.clone`.limit])",
    ],
    changes: &[
        "$marked[`0 1 2`].instance_variable_set(`:@mark :@more`, `number`)",
        "$marked[`0 1 2`].`freeze object_id remove_instance_variable(:@mark)`",
        "Limits.singleton_class.const_set(:LIMIT, `number`) unless Limits.singleton_class.const_defined?(:LIMIT, false)",
    ],
    inputs: &["$marked.rotate!"],
    ..Theme::EMPTY
};
