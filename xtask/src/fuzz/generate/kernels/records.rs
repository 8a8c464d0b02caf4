//! Hashes that serve as records or options, and objects that exist on some paths only.

use crate::fuzz::generate::grammar::Theme;

pub const OPTIONS: Theme = Theme {
    definitions: &[
        r#"def loosely(z, opts = {}) = z + opts.fetch(:by, 1) + (opts[:more] || 0) + (opts.key?(:by) ? opts.size : 9)
def strictly(z, by: 1, more: 0) = z * 2 + by - more
def openly(z, by: 2, **rest) = (rest[:more] = 5 if z == 4; z + by + rest.size + (rest[:more] || 0))
def relay(*rest, **opts) = `strictly openly loosely`(*rest, **opts)
def hand_on(z, **) = ($opts[:by] = z; strictly(z, **))
$opts = { by: 3, more: 1 }
$wide = ("a".."l").to_h { [-it, it.ord] }.merge(by: 2)
$rows = Array.new(64) { |z| z % 8 == 7 ? { more: z, by: 1 } : { by: z, "id" => 2, more: 4 } }"#,
    ],
    statements: &[
        "`u` += `loosely strictly openly relay`(`term``,by:k0 ,more:1,by:k0 ,more:2 ,**$opts ,**{}`)",
        "`u` += loosely(`term`) + loosely(`k`, { by: 4, more: 2 }) + hand_on(`k`, **$opts)",
        "p0 = { by: `term`, more: [`k`] }; `tick trip[k0] nil nil`; `u` += p0[:by] + p0[:more][0] + p0.fetch(:none, 3)",
        "p0 = { by: 1 }; p0[:`by by more`] = `term`; `u` += openly(`k`, **p0); $log << p0 if k0 == late",
        "p0 = { by: `k` }; p0[:by] += 2 if `cond`; `u` += p0[:by] + p0.size; `d0 d1` = p0",
        "p0 = `cond` ? { by: `k`, more: 2 } : { `by:3,more:k0 more:k0,by:3 by:3,other:1` }; `u` += p0[:by] + p0.fetch(:more, 7)",
        "p0 = { by: 0 }; `2 3 (k0%3)`.times { |e| p0 = { `by by more`: p0.fetch(:by, 5) + e } }; `u` += p0.key?(:by) ? p0[:by] : 9",
        "`u` += $rows[k0][:by] + $rows[k0].fetch(:more) + ($rows[k0][\"id\"] || 0)",
        "`$rows[k0] $opts $wide`[:by] = `term` & 255; `u` += $opts[:by] + $wide[:by] + $wide[\"`c l z`\"].to_i",
        "y = [$wide.key?(\"`c z`\"), $opts.key?(:`by none`), `Pair Hash Array`.new(**`$opts {}`).class]",
    ],
    changes: &[
        "`$opts $wide $rows[$fuse]`.`delete(:by) clear freeze compare_by_identity shift rehash`",
        "`$opts $wide`.then { |z| z[:by] = z.delete(:by) }",
        "`$opts $wide`.`default=7 default_proc=proc{_2.size}`",
        "$opts[`:other \"by\" 1`] = 2",
        "$opts = `nil {more:1,by:3} $wide Hash.ruby2_keywords_hash($opts) Class.new(Hash).new.update($opts)`",
        "wrap(Hash, :`[] fetch key? []= default`)",
        "def loosely(z, opts = {}) = ($log << opts; z)",
    ],
    inputs: &["ints[late] = `number`", "$rows[late] = `{} {by:1.5} $wide Hash.new(2)`"],
    ..Theme::EMPTY
};

pub const JOINS: Theme = Theme {
    definitions: &["def either(z, first) = first ? [z, 1] : [2, z]
def found(z) = z % 3 == 0 ? nil : Vec.new(z, z + 1)
def note(z) = $log << z"],
    statements: &[
        "p0, p1 = either(`term`, `cond`); `u` += p0 - p1",
        "p0 = `cond` ? Vec.new(`k`, 1) : Vec.new(2, `term`); p1 = p0; p1.x += `term`; `u` += p0.area; `d0 d1` = p0",
        "p0 = Vec.new(`k`, 1); p1 = Vec.new(2, 3); p2 = `cond` ? p0 : p1; p2.x += `term`; `u` += `p0 p1 p2`.x; y = p2.equal?(p0)",
        "p0 = Vec.new(`k`, `w`); p0.x += 3 if `cond`; `u` += p0.x + `term`",
        "p0 = Vec.new(`term`, [`k`]); `$log<<p0 note(p0) note(p0.y) o.y=p0.y.size` if k0 % `3 4 40` == 2; `u` += `term`",
        "p0 = Pair.new(`k`, `term`); if k0 % 4 == 1 then note(p0); p0.x = 9 elsif `cond` then `u` += p0.x end; `u` += `term`",
        "`d0 d1` = found(`k`); `u` += `term`",
        "p0 = Vec.new(0, 0.5); p1 = 0; (p0 += Vec.new(p1, `w`); p1 += 1) while p1 < `3 k0%4`; `u` += p0.x; `note(p0) y=p0.y`",
        "p0 = Vec.new(0, 0); `2 3`.times { |e| p0.move(e + `term`) }; `u` += p0.x",
        "p0 = nil; p1 = 0; (p0 = [p1, `term`]; `u` += p0[1]; p1 += 1) while p1 < k0 % 3; note(p0)",
        "p0 = nil; p1 = 0; (p0 = [p1, `k`]; p1 += 1) while p1 < k0 % 3; k0.odd? ? o.y = p0 && 1 : note(p0); `u` += p0 ? p0[1] : 2",
        "p0 = nil; (k0 % 3).times { |e| p0 = [e, `k`] }; k0.odd? ? $seen = p0 : $log << p0; p1, p2 = p0; `u` += p0 ? p2 : 2",
        "p0 = p1 = [0, 1]; `2 3`.times { |e| p1 = p0; p0 = [p0[1], e + `term`] }; `u` += p0[0] - p1[0]",
        "p0 = nil; 3.times { |e| p0 = [e, p0] }; `u` += p0[1][0]",
        "y = [Vec, Tagged, Numeric, Integer, Struct, Symbol].count { it === things[k0] } + (Vec === things[k0] ? 1 : 0)",
        "y = [Tagged === things[k0], things[k0].is_a?(Struct), Numeric === ints[k0], Symbol === y, Module === things[k0]]",
    ],
    changes: &["def note(z) = ($log << z << z; $seen = z)", "def either(z, first) = $v", "GC.`start compact`"],
    inputs: &[
        "ints[late] = `number`",
        "things[late] = `nil :a 1.5 2**70 Vec BasicObject.new o.clone.extend(Comparable)`",
    ],
    ..Theme::EMPTY
};
