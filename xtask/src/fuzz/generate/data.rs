//! Numbers, arrays, hashes and strings, and the redefinition of their operators.

use super::grammar::Theme;

pub const NUMBERS: Theme = Theme {
    statements: &[
        "`t` = `num`",
        "`t` `+= -= ^= |=` `num`",
        "`t` *= `factor`",
        "y = [`num`, `num`, `num`]",
        "y = [`real`, `real`, `test`]",
        "`t` = `real`",
        "show([a `+ - *` b, `t` `/ %` `a b n`, a `<< >>` n, b[n], a <=> b])",
        "show([`real` `<=> == < >=` `num`, `real`.to_f.`nan? floor to_i zero? round`])",
        "show(`t` + (`t` - (`num` + (`factor` - (`t` + (a * b - (`t` + (`factor` - (`t` + (`num` - `num`))))))))))",
        "show(`real` + (`real` - (a * 0.5 + (b * 1.5 - (`t` / 3.0 + (`real` - (tick; `real`)))))))",
        "`t`, `t` = `num`, `num`",
        "`j` = 0; while (`j` += 1) < `3 5`\n  `t` += `real` * `j`\n  `t` -= `num`\nend",
    ],
    inputs: &["`a b` = `number`", "`a b` = `edge_integer`", "a = b = `edge_integer`", "`a b` = `float`", "n = `small`"],
    ..Theme::EMPTY
};

pub const ARRAYS: Theme = Theme {
    statements: &[
        "show(v[`index`])",
        "y = [v.at(`index`), v.`size length empty? first last`, v[`index`, 2]]",
        "v[`n n 0 1 -1`] = `num`",
        "v[`n 0 1`] = i\ntick\nv[`n 0 1`] = `factor`\nshow($copy)",
        "v[`0 1 n`] `+= ||= &&=` `factor`",
        "v << `num`\nshow(v.`pop pop shift`)",
        "v.push(`factor`)\ntick\ny = v.pop",
        "`t` = v[`index`] || 0",
        "p0, p1`,p2 ,*p2 ,*p2,p3 ,p2,p3` = `v v x`\nshow([p0, p1, p2])",
        "*p0, p1 = `v x`\nshow([p0, p1])",
        "(p0, p1), p2 = `v x`, `any`\nshow([p0, p1, p2])",
        "v[0], v[1] = v[1], v[0]",
        "y = [*v, `any`, *x]",
        "show([`num`, `num`].include?(`num`))",
        "show(v.`map select each_with_index.map count` { |e| tick; e })",
        "v.first(3).each do |e|\n  `body`\nend",
        "h[`symbol`] = `num`\nshow(h[`symbol`])",
        "y = [h[`any`], h.`size empty? keys`, { k0: `any`, **h }]",
        "y = (`factor`..`factor`)",
    ],
    changes: &[
        "$v.freeze",
        "$h.freeze",
        "$v.clear",
        "$v.`pop shift`",
        "$v.concat([7] * 90)",
        "$v.concat([7] * 90); $copy = $v.dup",
        "$copy = $v[1..]",
        "$h.default = `tame`",
    ],
    inputs: &[
        "n = `small`",
        "n = `3 4 -1 -4 1.5 nil`",
        "$v = v = `array`",
        "$v = v = `array`.freeze",
        "$copy = Array.new(90) { it }; $v = v = $copy.dup",
        "$v = v = Class.new(Array) { def [](*) = 9 }.new(3, 1)",
        "x = `array`",
    ],
    ..Theme::EMPTY
};

pub const STRINGS: Theme = Theme {
    statements: &[
        r##"y = "#{`any`} and #{`any`}""##,
        r##"show("#{s}#{tick}#{x}#{o}#{`num`}")"##,
        r##"show(:"k#{n}")"##,
        "y = [s.`size length bytesize empty? to_s to_sym encoding`, s.getbyte(`index`), s[`index`]]",
        "show(s `== != === + <=>` `string`)",
        "show(s `== !=` x)",
        "s << `string`\nshow(s.bytesize)",
        "s.setbyte(`index`, 65 + i)",
        "y = [`string`.freeze, -`string`, `string`.frozen?]",
        r##"show([s.scrub =~ /(b)(c)?/, tick, $~, $1, $2, $&, $', $+])"##,
        r##"show("a1b2".match?(/#{n}/`i m o`))"##,
        "case `s x`\nwhen \"a\", \"abc\"\n  `body`\nwhen \"\"\n  y = 0\nelse\n  `body`\nend",
    ],
    changes: &[
        "$s.freeze",
        "$s.clear",
        "$s << \"é\" * 400",
        "$s.force_encoding(\"BINARY\")",
        "$copy = $s.dup",
        "`Base Integer Symbol NilClass String`.class_eval { def to_s = `\"other\" \"other\" :odd.name`}",
    ],
    inputs: &["$s = s = `+ + -``string`", "s = Class.new(String).new(`string`)", "x = `constant_value`", "n = `small`"],
    ..Theme::EMPTY
};

/// A redefined operator prints its name and keeps its meaning, so that loops still end.
pub const OPERATORS: Theme = Theme {
    definitions: &["def spy(owner, name)
  original = owner.instance_method(name)
  original = original.super_method until original.owner.name
  owner.define_method(name) { |*rest| print(name); original.bind_call(self, *rest) }
end
def spy_before(owner, name) = owner.prepend(Module.new { define_method(name) { |*rest| print(name); super(*rest) } })"],
    statements: &[
        "`t` = `num`",
        "show([a + b, a - b, tick, a * b, a / 3, a % 3, a < b, a <= b, a > b, a >= b, a == b, a != b, i & 3, i | 3])",
        "show([i + 0.5, 0.5 * i, tick, 1.5 - a, 1.5 + a, 1.5 < b, 1.5 == b, i.succ, -i, !x, x.nil?])",
        "show([v[0], v.size, v.length, tick, v.empty?, [] << 1, [a, b].max, [a, b].min, h[:k0], h.size])",
        "show([s + \"a\", s == \"a\", tick, s.size, s.empty?, \"a\".freeze, -\"a\", [].freeze, :a == x])",
        "v[0] = i; tick; h[:k0] = i",
        "case `n x :a`\nwhen 1, 2, :a\n  `body`\nwhen 0, nil, \"a\"\n  tick\nend",
    ],
    changes: &[
        "`spy spy spy_before`(Integer, :`+ - * / % < <= > >= == & | succ === -@`)",
        "`spy spy spy_before`(Integer, :`+ - * < ==`)",
        "`spy spy_before`(Float, :`+ - * / < ==`)",
        "`spy spy_before`(Array, :`[] []= size length empty? << max min freeze`)",
        "`spy spy_before`(Hash, :`[] []= size`)",
        "`spy spy_before`(String, :`+ == size empty? freeze -@ ===`)",
        "spy(`Symbol NilClass`, :`== === nil? !`)",
    ],
    ..Theme::EMPTY
};
