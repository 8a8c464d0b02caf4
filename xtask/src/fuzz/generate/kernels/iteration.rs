//! Iterators whose blocks can be inlined, and the ways out of those blocks.

use crate::fuzz::generate::grammar::Theme;

pub const CHAINS: Theme = Theme {
    statements: &[
        "`u` += `list`.`sum count` { |e| e `+ * &` `term` } & 255",
        "`w` += `list`.sum { |e| e * `flo_term` }",
        "`u` = `list`.inject`(0) (u0) (1)` { |z, e| (z * 3 + e + `term`) % 1009 }",
        "y = `list`.inject { |z, e| `cond` ? z : e }",
        "y = `list`.inject(`:+ :^ 0,:+`)",
        "y = `list`.`select reject any? all? none? count find index` { |e| e `< > ==` `term` }",
        "`u` += `list`.map { |e| e + `term` }.`select reject` { |e| e.`odd? even?` }.`sum size`",
        "y = `span`.map { |e| [e, `flo_term`] }.`each map select sum count` { |e, z| `w` += z; e }",
        "y = `list`.each_with_index.`map select` { |e, z| e > z + `term` }",
        "y = `list`.`map each select`.with_index(`0 1`) { |e, z| e + z }",
        "y = `list`.each_with_object(`[] [0]`) { |e, z| z << e + `term` }",
        "y = `list`.`each_slice(2) each_cons(2) zip(vv)`.map { |e, z| z ? e - z : e }",
        "y = `list`.`min_by max_by sort_by flat_map filter_map partition take_while` { |e| e % 3 }",
        "y = [[`k`, [1, `w`]], [`term`, [2, 0.5]]].`each map reverse_each` { |e, (z, p0)| `u` += e + z; p0 }",
        "[[`k`, 1], [2, `term`]].`each_with_index each_with_object(1)` { |(e, p0), z| `u` += e * p0 + z }",
        "y = [[1, 2], `ints things`[k0], [3]].`map each find all? count index` { |`e e, e,z *e e,*z (e,z) e,z=5 *z,e`| e }",
        "y = `list`.`map sum count` { `it _1` + `term` }",
        "y = `list`.`map select count all?`(&:`odd? succ`)",
        "y = Array.new(`2 3 spots[k0]`) { |e| Array.new(2) { |z| e * z + `term` } }",
        "y = `v vv`.`each each_index reverse_each map select reject sum count all? each_with_index` { |e| `tick trip[k0]`; e }",
        "y = v.`each reverse_each map select reject sum count all? inject` { |e| vv.`pop shift clear push(1) unshift(2)` if k0 == late && once; e }",
        "y = v.`each map sum find index none?` { |e| vv[`spot`] = `term`; e `+ -` 1 }",
        "1.step(`5 4.5`, `2 1.5 spots[k0]+1`) { |e| `w` += e }",
    ],
    changes: &[
        "wrap(Array, :`each each_index reverse_each map select reject sum any? all? none? count find index initialize`)",
        "wrap(`Enumerable Array`, :`inject each_with_index each_with_object`)",
        "wrap(Integer, :`times upto downto step succ +`)",
        "wrap(Range, :`each map`)",
        "wrap(Kernel, :loop)",
        "def $v.each = yield(1, 2)",
        "$v.`pop shift clear freeze reverse! concat([7]*9)`",
        "$v[`0 3 -1`] = `number`",
    ],
    inputs: &[
        "ints[late] = `number`",
        "reals[late] = `float`",
        "`ints things`[late] = `[1,2,3] [] nil`",
        "spots[late] = `0 -2 9`",
    ],
    ..Theme::EMPTY
};

pub const EXITS: Theme = Theme {
    definitions: &["def check(z, bad) = (raise(ArgumentError, \"bad\") if bad; z)
def guarded(z, bad)
  check(z, bad) + 100 / z
rescue ArgumentError, ZeroDivisionError, TypeError => error
  report(error) if once
  -1
ensure
  $sum += 1
end
def closing
  yield
ensure
  $sum += 1
end
def search(list)
  list.each_with_index { |e, z| 2.times { return z if yield(e) } }
  -1
end
def bail(z, now) = (throw(:out, z) if now; z)
$pump = Fiber.new { |z| w0 = 0.5; loop { 3.times { |e| p0 = [e, w0 += 1]; z = Fiber.yield(p0[0]) + p0[1] } } }
$steps = Enumerator.new { |out| loop { [1, 2, 3].each { |e| tick; out << e } } }"],
    statements: &[
        "y = `list`.`each map select sum count all? reverse_each each_with_index` { |e| guarded(`e ints[k0]`, k0 == late) }",
        "y = `span`.`each map` { |e| `u` += guarded(ints[k0], k0 == late && e.odd?) }",
        "y = `list`.inject(0) { |z, e| z + (check(e, `cond`) rescue 1) }",
        "y = `Array.new(3) 3.times 1.upto(3) 3.downto(1) 1.step(5,2)` { |e| `u` += (e / ints[k0] rescue guarded(e, true)) }",
        "y = `list`.`each map select sum find index any? inject` { |e| `break next` `int_or_flo` if `cond`; e }",
        "y = `list`.`each map count` { |e| closing { `break next` `term` if k0 == late; e } }",
        "y = `3.times (1..2).each v.map` { |e| `leave` [e, `w`] if k0 == late }",
        "`u` += search(`list`) { |e| e `> ==` `term` }",
        "`u` += lambda { `list`.each { |e| closing { return e if `cond` } }; 0 }.call",
        "y = catch(:out) { `list`.`each map sum` { |e| `w` += 0.5; closing { bail(e, `k0==late k0.odd?`) } } }",
        "begin\n  `u` += check(`term`, k0 == late)\n  `step`\nrescue ArgumentError\n  `w` += 1\nensure\n  `u` += 1\nend",
        "p2 = 0; begin\n  `u` += check(1, (p2 += 1) < 3 && k0 == late)\nrescue ArgumentError\n  retry if p2 < 3\nend",
        "`list`.each { |e| `u` += e; redo if k0 == late && once }",
        "p0 = 0; y = loop { `w` += 0.5; raise StopIteration if k0 == late; break p0 if (p0 += 1) > 2 }",
        "p0 = [`flo`, `k`]; `u` += $pump.resume(`k`); `w` = p0[0]",
        "y = `span`.map { |e| Vec.new(e, $steps.next).area }",
        "Fiber.new { `list`.each { |e| `u` += e; Fiber.yield } }.then { |z| z.resume; `u` += 1; z.resume } if k0 % 16 == 3",
    ],
    changes: &[
        "def check(z, bad) = raise(`ArgumentError IndexError StopIteration`)",
        "def closing = `yield 3`",
        "throw :out, 1",
        "def ArgumentError.===(other) = false",
    ],
    inputs: &["ints[late] = 0", "ints[late] = `number`"],
    ..Theme::EMPTY
};
