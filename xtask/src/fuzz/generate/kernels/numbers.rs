//! Integers near the limits that range analysis reasons about, and floats that are kept unboxed.

use crate::fuzz::generate::grammar::Theme;

pub const INTEGERS: Theme = Theme {
    statements: &[
        "`u` = `int` `& %` `255 1009 65535 1073741823`",
        "`u` `+= -= ^=` `term` * `term`",
        "`u` = (`u` * 31 + `int`) % 1000003",
        "`u`, `u` = `u`, `int` & 1023",
        // These leave the fixnums, or 32 bits, within the last few iterations.
        "y = `4611686018427387903 2147483647` - n + `2 3 4` + k0",
        "y = `-4611686018427387904 -2147483648` + `length` - `2 3 4` - k0",
        "y = k0 * (4611686018427387903 / (`length` - `2 3`))",
        "y = `1 -1 3` << (k0 + `63 64 65` - `length`)",
        "y = (-4611686018427387904 + (n - 1 - k0)).then { |z| `-z z.abs z/-1 z.pred z*-1 z%-1` }",
        "y = (`int` & `0xff 0x7fffffff 0xffffffff 0x3fffffffffffffff -2`) `* + <<` (`k` & `1 3 31`)",
        "`u` = `int` `/ %` (n - `1 2` - k0)",
        "`u` += (`k` - `3 20`) `/ % >>` `2 4 -3 7`",
        "`u` += `v ints row`[`drift`] || -1",
        "p0 = `drift`; `u` += v[p0] if p0 `>= >= >` `0 0 -1 -9` && p0 `< < <=` v.size",
        "`u` += \"abcdefgh\".getbyte(`drift`) || 0",
        "case `k` `% & -` 7\nwhen 0, 2\n  `u` += 1\nwhen 1\n  `u` -= `term`\nwhen `5 40`\n  `w` += 1\nend",
        "y = `edge_integer`.then { |z| p0 = 0; `z.upto(z+2) z.downto(z-2) z.step(z+4,2) (z-1..z).each` { |e| p0 = e }; p0 }",
    ],
    changes: &[
        "redefine(Integer, :`* ^ | <<`) { |other| 5 }",
        "redefine(Integer, :`abs -@ ~ pred`) { 6 }",
        "wrap(Integer, :`+ - < <= > == & % succ`)",
        "Object.send(:remove_const, :STEP); Object.const_set(:STEP, `0 -1 1.5 nil 4611686018427387903`)",
        "$v.`pop shift clear`",
    ],
    inputs: &[
        "ints[late] = `number`",
        "ints[late] = `edge_integer`",
        "ints[late] = 0",
        "spots[late] = `-1 -8 -9 8 11 nil 1.5`",
    ],
    ..Theme::EMPTY
};

pub const FLOATS: Theme = Theme {
    definitions: &["def same(left, right) = left.equal?(right)
def mix(left, right) = left * 0.75 + right * 0.25"],
    statements: &[
        "`w` `+= -=` `flo_term` * `flo_term`",
        "`w` = `flo` * 0.5",
        "`w` = mix(`w`, `flo`)",
        "`w`, `w` = `w`, `flo`",
        // These leave the flonums, or the finite numbers, on the way.
        "`w` *= `1e3 1e-3 -1e7 1e-9 1e20 -0.0`",
        "`w` = `flo_term` / (n - `1 2` - k0)",
        "`w` += Math.`sqrt log`(n - `2 3` - k0 + 0.0)",
        "`w` = `cond` ? `flo` : `term`",
        "`u` = `flo`.`to_i floor ceil round` & 0xffff",
        "y = `flo`.to_f `% ** <=>` `flo_term`",
        "y = [`flo`.to_f.`nan? finite? infinite? zero? negative?`, 1.0 / `w`]",
        "p0 = `flo`; p1 = p0; $log << [p0.equal?(p1), same(p0, id(p0)), same(p0, p0 * 1.0)]",
        "p0 = `w` * `flo_term`; p1 = [p0, p0]; `tick trip[k0]`; $log << p1[0].equal?(p1[1]) << (p1 == [p0, p0])",
        "p0 = `w` * `1e200 -0.0 1e-200 1.0`; $left = p0; @right = p0; $log << same($left, @right)",
        "$log << w0.equal?(`w1 w0 y reals[k0] w0.to_f +w0`); `y=w0 w1=w0 w0=reals[k0]`",
        "p0 = Vec.new(`flo`, `flo_term`, &nil); `w` = p0.`x y area`",
        "p0 = Vec.new(`flo`, `flo_term`); `w` = (p0 + p0.scale(`flo_term`)).`x y area`",
        "reals[`k`] = `flo` * 0.125",
        "`w` = [`flo`, `flo_term`, 1e16, -1e16].`sum min max`",
        "`w` += reals[k0, 3].sum(`0 0.0 -0.0`) { |e| e * `flo_term` }",
    ],
    changes: &[
        "redefine(Float, :`+ - * /`) { |other| 2.5 }",
        "wrap(Float, :`< > == abs -@ to_f equal?`)",
        "def Math.`sqrt sin cos`(z) = `1.5 1`",
        "def mix(left, right) = `left 7`",
        "Object.send(:remove_const, :SCALE); Object.const_set(:SCALE, `number`)",
    ],
    inputs: &["reals[late] = `float`", "reals[late] = `float`", "reals[late] = `number`", "ints[late] = `float`"],
    ..Theme::EMPTY
};
