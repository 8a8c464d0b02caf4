//! Loads and stores that may alias, and objects that may never need to exist.

use crate::fuzz::generate::grammar::Theme;

pub const ALIASES: Theme = Theme {
    definitions: &["def put(list, at, z) = (list[at] = z)
def swap(left, right) = (left.x, right.x = right.x, left.x)
def bump = (@sum += 1; $sum -= 1)"],
    statements: &[
        "`place` = `int` & 1023",
        "`place` `+= -= ^=` `term`",
        "`u` += `place` - `place`",
        "v[`spot`] = `term`; vv[`spot`] = `k`; `u` += v[`spot`]",
        "v[7] = `k`; vv[-1] = `term`; `u` += v[7]",
        "o.x = `term`; oo.`x x y` = `k`; `u` += o.x",
        "s.x = `term`; ss[`0 :x -2 1`] = `k`; `u` += s.x",
        "p0 = `place`; `tick TICK.call trip[k0] bump put(vv,0,k0) swap(o,oo) swap(s,oo) oo.move(1)`; `u` += `place` - p0",
        "p0 = v[0]; vv.`reverse! rotate! sort! fill(k0)`; `u` += v[0] - p0",
        "p0 = o.x; oo.instance_variable_set(:@x, `term`); `u` += o.x - p0",
        "`u` += v.size; vv << `term`; p0 = v.size; p1 = v[-1]; vv.`pop shift`; `u` += p0 + p1",
        "p0 = v.dup; v[`spot`] = `k`; `u` += p0[`spot`]",
        "p0 = ints[1..]; p0[k0] = `k`; `u` += ints[k0 + 1]",
        "v[`spot`], vv[`spot`] = vv[`spot`], v[`spot`]",
        "p0 = `cond` ? o : oo; p0.y = `term`; `u` += o.y",
        "p0 = [v, vv]; p0[`k` & 1][`spot`] = `term`; `u` += p0[0][`spot`]",
        "o.y = `term`; `u` += 100 / ints[k0]; o.y = 0",
        "v, vv = vv, v",
        "`u` += v[0] + o.x + s.y if `cond`",
    ],
    changes: &[
        "`$v $o $s`.freeze",
        "$v.`pop shift clear unshift(1) concat([7]*9) replace([1.5]*8)`",
        "`$v[0] $v[-1] $o.x $o.y $s.x $s.y` = `number`",
        "$o.instance_variable_set(:@`extra other`, 1)",
        "$o.remove_instance_variable(:@x); $o.x = 4",
        "def `$o $s`.x = 11",
        "def $v.[](at) = 12",
        "wrap(Array, :`[] []= size <<`)",
        "redefine(`Vec Pair`, :x=) { |z| self.y = z }",
    ],
    inputs: &[
        "spots[late] = `-1 -8 -9 8 11 nil`",
        "ints[late] = `number`",
        "vv = `v v.dup`; oo = `o o.dup`; ss = `s s.dup`",
        "oo = `Tagged Pair`.new(1, 2)",
    ],
    ..Theme::EMPTY
};

pub const TEMPORARIES: Theme = Theme {
    definitions: &["def both(left, right)
  return right, left if left == 4
  return left, right
end
def gather(*rest) = rest
def leak(z, now) = ($log << z if now; z)
class Watched < Vec
  def initialize(x, y, now)
    @x = x
    (show([self, caller(0, 3)]); $log << self) if now && once
    @y = y
  end
end"],
    statements: &[
        "`u`, `w` = [`int` & 255, `flo`]",
        "p0, p1`,p2 ,*p2` = `both gather`(`term`, `k`); `u` += p0 - p1; y = p2",
        "(p0, p1), p2 = both(`term`, 1), [`w`]; `u` += p0 * p1; `w` = p2[0]",
        "p0, p1 = `ints things`[k0]; y = [p1, p0]",
        "`u` += (Vec.new(`term`, `k`) + `o things[k0] Vec.new(1,2)`).`x area dot(o)`",
        "`u` += `Vec Tagged Pair Point`.new(`term`, `term`).`x y area`",
        "p0 = Vec.new(`k`, `w`); p1 = p0; p1.x += `term`; `tick trip[k0]`; `u` += p0.x; $log << p0.equal?(p1)",
        "p0 = [`k`, `w`]; p1 = [p0, p0]; p1[0][0] += `term`; leak(p1, k0 == late); p0[1] = 0; `u` += p1[1][0]",
        "p0 = Vec.new(`k`, nil); p0.y = Vec.new(p0, `flo`); `u` += p0.y.x.x + `term`; show(p0) if k0 == late && once",
        "p0 = Vec.new([`k`, `w`], `span`); `GC.start GC.start GC.compact` if k0 == late && once; `u` += p0.x[0] + p0.y.end",
        "p0 = `cond` ? Vec.new(`k`, 1) : `o Vec.new(2,k0) Tagged.new(2,k0)`; p0.move(`term`); `u` += p0.area",
        "y = Vec.new((Vec === y ? y.x : 0) + `term`, `w`)",
        "p0 = [`k`, 1]; `2 3`.times { |e| p0 = [p0[1], p0[0] + e + `term`] }; `u` += p0[0]",
        "p0 = [`term`, `k`, `u`]; `u` = p0[`0 -1 3 spots[k0] k0%3`] || p0.`size first last`",
        "p0 = [`k`]; p0 << `term`; p0[`1 2 3`] = 4; `u` += p0.size; `d0 d1` = p0",
        "p0 = `Vec.new(k0,1) [k0,1] Pair.new(k0,1)`; p0.freeze if k0 == late; Array === p0 ? p0[0] = 1 : p0.x = 1",
        "p0 = (`k``.. ...``term`); `u` += p0.`begin end size`; y = p0.`cover?(3) include?(2.5) exclude_end? frozen?`",
        "p0 = `span`; p0.each { |e| `u` += e }; leak(p0, k0 == late)",
        "`u` += Watched.new(`term`, `flo`, k0 == late).x",
        "`u` += gather(*both(`term`, `k`), *o.parts).`size sum first`",
        "`d0 d1` = `Vec Pair`.new(`int`, [`flo`, `span`])",
        "$log << `Vec Tagged Pair`.new(`term`, [`flo`])",
        "case [`term`, `k`]\nin [1, p0]\n  `u` += p0\nin [Integer => p0, _]\n  `u` -= p0\nelse\n  y = :other\nend",
    ],
    changes: &[
        "redefine(Vec, :initialize) { |x, y| @y = y; @x = x; $left = self }",
        "def `Vec Pair Tagged`.new(*) = $o",
        "def Vec.allocate = :unused",
        "wrap(`Class Vec Range`, :`new initialize`)",
        "def both(left, right) = `left [left] [left,right,1] $v`",
        "redefine(`Integer Vec`, :to_ary) { [1, 2] }",
        "wrap(Array, :`[] first size deconstruct`)",
        "GC.`start compact`",
    ],
    inputs: &[
        "ints[late] = `number`",
        "reals[late] = `float`",
        "spots[late] = `-1 -4 9`",
        "things[late] = `[1,2] nil s`",
    ],
    ..Theme::EMPTY
};
