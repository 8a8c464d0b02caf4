//! The C iterators that have intrinsics, and lookups in hashes.

use super::grammar::Theme;

/// A block adds to a collection only at a `tick`, which changes the world once a round, so every iteration ends.
pub const ITERATORS: Theme = Theme {
    statements: &[
        "show(v.`each each_index map collect select filter reject find detect any? all?` { |e| tick; `test` })",
        "show(v.dup.then { |w| w.`each map select reject find any? all?` { |e| w.`pop shift clear reverse!`; `test` } })",
        "show([v, [a, b], [], x].`map select reject find any? all?` { `block_parameters` })",
        "y = v.first(3).`each each_index map select reject find any? all?` do |e|\n  `body`\n  `next break` `any` if `test`\n  e\nend",
        "y = `1.upto(3) n.upto(n+2) n.downto(n-2) (n..n+2).each (n...n+2).each (3..1).each` do |e|\n  `body`\n  break e if `test`\nend",
        "show(`edge_integer`.then { |z| `z.upto(z+1) z.downto(z-1) (z-1..z).each (z...z+2).each` { |e| show(e) } })",
        "h.`each each_pair` { |`e e,f e,f e,f,g (e,f) *e e,`| tick; show(e) }",
        "v.first(2).`each map find` { |e| tick; show(caller(0, 3)); raise \"inside\" if `test` }",
        "show(v.first(3).map { |e| tick; `binding proc{}.binding` }.map { |e| e.local_variable_get(:e) })",
        "show(v.first(5).`filter_map flat_map group_by min_by max_by sum(0.5)` { |e| tick; `e e [e] a` })",
        "show(v.`map select count sum filter_map flat_map group_by min_by max_by`(&:`itself abs succ to_s nil? size`))",
        "show(v.first(4).inject(&:`+ - <=> ==`))",
        "show([h[`symbol`], h[\"k0\"], tick, h[n], h.key?(\"k0\"`.b .dup .freeze`)])",
        "show(`symbol`.to_s.encode(\"UTF-8\").then { |s| s.ascii_only?; [s[n], s[0] == \"k\", s.setbyte(0, `97 200`), s[0], s != \"a\"] })",
        "show(($pair ||= Struct.new(:a, :b)).new(`a,b a,b a a:,b:`).then { |s| tick; s.b = n; s.`to_a a freeze.to_a` })",
        "show(Object.new.then { |e| e.freeze if `test`; tick; e.frozen? })",
        "show([h.`key? has_key? include?`(`symbol`), tick, h.key?(`:k0 :k1 x`)])",
        "show([h.fetch(`symbol`, `any`), tick, h.fetch(`:k0 :k1 x`) { |e| [e, `t`] }])",
        "y = h.fetch(`:k0 :k0 :k1 x`)",
    ],
    changes: &[
        "$v.`pop shift clear freeze reverse!`",
        "$v.concat([7] * `1 90`)",
        "$h.`clear shift freeze compare_by_identity rehash`",
        "$h[`symbol`] = `number`",
        "$h[\"k0\"] = `number`",
        "$h.delete(`symbol`)",
        "30.times { |e| $h[e] = e }",
        "$h.default = `tame`",
        "Array.prepend(Module.new { def `each map select reject find any? all?`(*) = (print(:other); super) })",
        "Hash.prepend(Module.new { def `each key? fetch`(*) = (print(:other); super) })",
        "Symbol.class_eval { def eql?(other) = equal?(other) }",
    ],
    inputs: &["$v = v = `array`", "$h = h = `hash`", "n = `small`", "x = `symbol`", "x = `array`"],
    ..Theme::EMPTY
};
