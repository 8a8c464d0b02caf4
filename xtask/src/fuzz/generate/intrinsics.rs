//! Every core method that has an intrinsic.
//!
//! A statement calls a whole group, so that no method is rare. Its operands are of the usual kind until the inputs change.

use super::grammar::{Rule, Theme};

pub const RULES: &[Rule] = &[
    ("whole", &["`i i a b n`"], &[]),
    ("fraction", &["(i * 0.25)", "(i - 35.5)", "`a b`.to_f", "(`a b` * 0.5)"], &[]),
    ("magnitude", &["(i + 0.5)", "i", "`a b`.abs"], &[]),
    ("key", &["`:k0 :k0 :k1 \"k0\" x n`"], &[]),
    ("items", &["`v v [a,b,n] [i,2]`"], &[]),
    ("range", &["(n..n + 2)", "(0...i % 4 + 1)", "(1..3)"], &[]),
    ("item", &["e", "e + `factor`", "(tick; e)"], &[]),
    ("verdict", &["e `< > ==` `factor`", "(tick; e.odd?)", "`test`"], &[]),
];

pub const ROWS: Theme = Theme {
    definitions: &[
        "FIXED = Struct.new(:a, :b).new(1, 2.5)`.freeze .freeze .dup`\nLETTERS = \"a\".freeze..\"k\".freeze",
    ],
    statements: &[
        "show([`whole` ** `2 3 n%4`, `whole`.succ, `whole`.pred, -`whole`, `whole`.abs, `whole` === `factor`, `whole` <=> `factor`])",
        "show([`whole`.zero?, `whole`.odd?, `whole`.even?, ~`whole`, `whole`[`n 1`], `whole`.to_s, `whole`.to_f, i.`+ - * / %`(b)])",
        "show([`whole`.positive?, `whole`.negative?, `whole`.divmod(`factor`), `whole`.between?(n, 20), `whole`.clamp(`n 3`, 30)])",
        "show([`range`.include?(`whole`), `range`.cover?(`whole`), `range` === `whole`, `items`.max, `items`.min])",
        "show([`items`.pack(`\"N*\" \"xnX\" \"C2\" \"q\"`), v.dup.then { |e| e[`0..1 1...3 -2..-1`] = [a, b]; e[n, 1] = [i]; e }])",
        "show(($data ||= Data.define(:a, :b)).new(`a,b a,b b:,a: a`).then { |e| tick; [e.a, e, e.frozen?] })",
        "show([(`whole` * 0x3fff_ffff_ffff_fff1 + 7) & `0xffff 0xffff_ffff_ffff_ffff`, (a ^ (`whole` << `61 63 n`)) & 0xff_ffff_ffff])",
        "show(`items`.each_slice(`1 2 n`) { |`e e,f *e`| tick; y = e })",
        "show([s < `string`, s <= \"a\", s > \"`a b ab`\", s[0].to_s >= \"0\", s <=> `string`])",
        "show([`whole`.public_send(:`+ * <`, `factor`), `fraction`.public_send(:`- div`, `factor`), \"#{s}:#{i}\" >= \"b\"])",
        "show([`fraction` <=> `factor`, `fraction`.clamp(`0 -1.5 n`, 9.5), `fraction`.between?(0, `real`), [`fraction`, a, 2].`min max`])",
        "show([s.between?(\"a\".freeze, \"m\".freeze), LETTERS === s, [a, b].fetch(`0 -1 n`), h.deconstruct_keys(nil).size])",
        "show(($named ||= Struct.new(:a, :b, keyword_init: `true nil`)).new(`a:,b: b:,a: a: b:x`).to_a)",
        "show([($named_block = :`succ abs to_s`.to_proc).call(`whole`), `whole`.then(&:`succ zero?`)])",
        "show([i, n, 3].then { |e| [e.min, e.max, e.pack(\"C*\"), e.any? { |f| f > i }, (i * 0.5).truncate] })",
        "show([FIXED.a, FIXED.b, (1..9).cover?(n)])",
        "show(($pair ||= Struct.new(:a, :b)).then { |e| [{ e.new(a, 1) => 1 }[e.new(`a b`, 1)], e.new(a, x) == e.new(b, x)] })",
        "show([`fraction` % `factor`, `fraction`.abs ** `2 0.5 n`, `fraction` === `real`, `fraction` <= `real`, `fraction` >= `real`])",
        "show([-`fraction`, `fraction`.negative?, `fraction`.positive?, `fraction`.zero?, `fraction`.abs, `fraction` == `real`])",
        "show([`fraction`.to_i, `fraction`.truncate, `fraction`.floor, `fraction`.ceil, `fraction`.round])",
        "show([Math.tan(`fraction`), Math.atan(`real`), Math.tanh(`fraction`), Math.exp(`fraction`), Math.hypot(`real`, `factor`)])",
        "show([Math.log(`magnitude`), Math.log2(`magnitude`), Math.log10(`magnitude`), Math.atan2(`fraction`, `factor`)])",
        "show([v.at(`index`), v.first, v.last, v.length, v.empty?, v.to_a.size, v.to_ary.size, v.any?, v.include?(n), Array(v).size])",
        "show(v.dup.then { |e| [e.push(i).size, e.shift, tick, e.pop, e.size] })",
        "show([h.length, h.size, h.empty?, h.key?(`key`), h.has_key?(`key`), h.include?(`key`), h.fetch(`key`, 0), h.fetch(`key`) { 1 }])",
        "show([s.length, s.bytesize, s.empty?, s === `string`, s.to_s.size, s.to_str.size, s.getbyte(`index`), s[`index`], \"a\".ord])",
        "show([s.start_with?(`string`), s.end_with?(`string`), s.include?(`string`), (s + `string`).size, s.b.size, (+s).size, (-s.dup).size])",
        "show([nil === x, true === x, false === x, o === x, `symbol` === x, `symbol`.name, `symbol`.to_s, nil.nil?, o.nil?, o.itself])",
        "show([o.eql?(x), o.equal?(me), o.kind_of?(Sub), o.instance_of?(Sub), o.respond_to?(:p, true), Object.new.freeze.frozen?])",
        "show([/b/ === s.scrub, s.scrub !~ /c/, /a/.match(s.scrub), s.scrub.gsub(/b/, \"-\").size, s.scrub.gsub!(/c/) { 1 }&.size])",
        "show([/b/.match?(s.scrub), \"abc\".match?(/c\\z/), /a#{n}/.source])",
        "h.each_pair { |e, f| y = e }\nh.each_key { |e| tick; y = e }\nh.each_value { |e| y = e }",
    ],
    changes: &[
        "`$v $h $s`.`clear freeze`",
        "$h[`symbol`] = `number`",
        "$s << `string`",
        "$v << `number`",
        "Integer.prepend(Module.new { def <=>(other) = ($seen = other; super) })",
    ],
    ..Theme::EMPTY
};

pub const RECIPES: Theme = Theme {
    statements: &[
        "show([`items`.each_index { |e| y = e }, `items`.reverse_each { |e| y = `item` }, `items`.reject { |e| `verdict` }])",
        "show([`items`.count { |e| `verdict` }, `items`.sum { |e| `item` }, `items`.sum(`factor`) { |e| `item` }])",
        "show([`items`.`find detect` { |e| `verdict` }, `items`.`find_index index` { |e| `verdict` }, `items`.none? { |e| `verdict` }])",
        "show([`items`.filter_map { |e| e if `verdict` }, `items`.`flat_map collect_concat` { |e| [e, `item`] }])",
        "show([`items`.group_by { |e| `verdict` }, `items`.min_by { |e| `item` }, `items`.max_by { |e| `item` }])",
        "show([`items`.partition { |e| `verdict` }, `items`.`min_by max_by` { |e| `item` * 0.5 }])",
        "show([`range`.each_with_index { |e, f| y = f + `item` }, `range`.each_with_object([]) { |e, f| f << `item` }])",
        "show([`range`.`inject reduce` { |f, e| f + `item` }, `range`.`inject reduce`(`factor`) { |f, e| f - `item` }])",
        "show([`range`.`select filter find_all` { |e| `verdict` }, `range`.reject { |e| `verdict` }, `range`.`find detect` { |e| `verdict` }])",
        "show([`range`.filter_map { |e| e if `verdict` }, `range`.`flat_map collect_concat` { |e| [e, `item`] }])",
        "show([`range`.any? { |e| `verdict` }, `range`.all? { |e| `verdict` }, `range`.none? { |e| `verdict` }])",
    ],
    changes: &[
        "$v.`pop shift clear reverse! push(1.5)`",
        "`Range Array`.prepend(Module.new { def each(*) = (print(:other); super) })",
        "Enumerable.prepend(Module.new { def `inject find group_by min_by each_with_index`(*) = (print(:other); super) })",
    ],
    inputs: &["$v = v = `array`", "n = `small`", "`a b` = `number`"],
    ..Theme::EMPTY
};
