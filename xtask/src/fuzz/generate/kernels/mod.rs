//! Programs that make code hot by looping, for the optimizing tier.
//!
//! A kernel is a nest of loops. It may run a few times undisturbed. In its last run it meets surprises, when its
//! outermost counter reaches `late`. A surprise behind a branch makes optimized code exit before it happens, so there
//! are two more ways to deliver one: as an item of a table, and from under a C call (`trip[k0]`, `TICK.call`).
//!
//! | Name | Holds, until a surprise |
//! |---|---|
//! | `k0`, `k1`, `k2` | the counters, from the outermost loop inwards; all below 64 |
//! | `n`, `late` | the outermost loop's length, and the `k0` of the surprises, or -1 |
//! | `u0`, `u1`, …, `w0`, `w1`, … | integers and floats; never a right-hand factor |
//! | `d0`, `d1` | dead locals, which only a binding reads |
//! | `p0`, `p1`, `p2` | temporaries, which a template assigns before it reads them |
//! | `ints`, `reals`, `spots`, `things` | tables of 64 integers, floats, indexes into `v`, and objects with `area` |
//! | `row` | the values of `k0`, for the iterators of `Array` |
//! | `v`, `o`, `s` | an array of 8 integers, a `Vec`, a `Pair` |
//! | `vv`, `oo`, `ss` | the same objects, or others like them |
//!
//! Whatever is slow, or makes a collection longer, must be a theme's change or be behind `once`. That ends every loop.

mod expressions;
mod frames;
mod iteration;
mod loops;
mod memory;
mod numbers;
mod records;
mod recursion;

pub use expressions::RULES;
pub use loops::{Nest, hole};

use super::grammar::{Generator, Theme, fill};
use super::{collector, exits, tools};

/// A program has one of these as well, now and then.
const SHARED_THEMES: &[&Theme] =
    &[&collector::MORTALS, &collector::MORTALS, &collector::SCARCITY, &tools::ALLOCATIONS, &exits::RARE_EXITS];

const THEMES: &[&Theme] = &[
    &numbers::INTEGERS,
    &numbers::FLOATS,
    &memory::ALIASES,
    &memory::TEMPORARIES,
    &records::OPTIONS,
    &records::JOINS,
    &iteration::CHAINS,
    &iteration::EXITS,
    &frames::CALLEES,
    &frames::OBSERVERS,
    &recursion::RECURSION,
];

const DEFINITIONS: &str = r##"def once = ($fuel -= 1) >= 0
def id(z) = z
def twice(z) = [yield(z), yield(z + 1)]
def repeat(count)
  z = 0
  while z < count
    yield z
    z += 1
  end
end
def dump(scope) = show(scope.local_variables.grep(/\A[uwkdpez]\d?\z/).map { [it, scope.local_variable_get(it)] })
$events = 30
$witness = proc { |t, left| dump(t.binding) if left > 26 && t.binding }
def hot_code = (Base.instance_method("kernel#{$round}") rescue method(:repeat))
def redefine(owner, name, &body) = owner.define_method(name, &body)
def wrap(owner, name) = owner.prepend(Module.new { define_method(name) { |*rest, &block| $seen = name; super(*rest, &block) } })
class Vec
  attr_accessor :x, :y
  def initialize(x, y)
    @x = x
    @y = y
  end
  def +(other) = Vec.new(@x + other.x, @y + other.y)
  def scale(by) = Vec.new(@x * by, @y * by)
  def dot(other) = @x * other.x + @y * other.y
  def move(by) = (@x += by; self)
  def parts = [@x, @y]
  def area = @x - @y
end
class Tagged < Vec
  def initialize(x, y) = (@tag = :tag; super)
  def area = super + 1
end
Pair = Struct.new(:x, :y) { def area = x + y }
Point = Data.define(:x, :y) { def area = x * 2 }
TICK = method(:tick)
STEP = 3
SCALE = 0.5"##;

const INPUTS: &str = "n, late, ints, reals, spots, things, row, trip, v, vv, o, oo, s, ss";

/// It has no loop or block that runs, so that a program's optimized code is in its kernels.
const SETUP: &str = "n = `length`; late = -1; $fuse = $fuel = 0; $log = []
ints = [3, 1, 4, 1, 5, 9, 2, 6] * 8
reals = [0.5, 1.25, -2.0, 0.1, 3.0, 7.5, -0.75, 1.0] * 8
spots = [0, 3, 1, 7, 2, 6, 5, 4] * 8
things = [Vec.new(1, 2), `Vec Vec Tagged`.new(3, 4), `Vec Vec Pair`.new(5, 6), `Vec Vec Point`.new(7, 8)] * 16
$row = row = (0...n).to_a
trip = Hash.new { change($round); 0 }.update((0..63).zip([0] * 64).to_h)
$v = v = [5, 3, 8, 1, 9, 2, 7, 4]; vv = `v v.dup v.reverse`
$o = o = Vec.new(1, 2); oo = `o o.dup`
$s = s = Pair.new(3, 4); ss = `s s.dup`";

/// Where a kernel lives, and how it is run. The others are at the top level.
const HOMES: &[(&str, &str)] = &[
    ("def NAME(INPUTS)\n  BODY\nend", "NAME(INPUTS)"),
    ("def NAME(INPUTS)\n  BODY\nend", "NAME(INPUTS)"),
    // CRuby 4.0.5 reads a fiber that has been freed, if another last yielded to it. So this one is kept.
    ("def NAME(INPUTS)\n  BODY\nend", "($fibers = [Fiber.new { NAME(INPUTS) }, $fibers]).first.resume"),
    ("class Base\n  def NAME(INPUTS)\n    BODY\n  end\nend", "Leaf.new.NAME(INPUTS)"),
    ("class Base\n  define_method(:NAME) do |INPUTS|\n    BODY\n  end\nend", "Sub.new.NAME(INPUTS)"),
    ("$NAME = lambda do\n  BODY\nend", "$NAME.call"),
];

/// Changes that any kernel may meet.
const CHANGES: &[&str] = &[
    "show(caller(0, 12))",
    "raise `ArgumentError StopIteration`, \"late\"",
    "trace(`:line :call :c_call :return :c_return :b_call :b_return`)",
    "trace(:line, :a_call, :a_return)",
    "trace(`:line :a_call :a_return`, target: `hot_code hot_code method(:id) method(:twice) Vec.instance_method(:initialize)`)",
    "TracePoint.new(`:c_call :c_return :line :b_return`) { }.enable { id(1) }",
    "$row.`pop shift clear reverse! push(1,2) concat([0]*20)`",
];

pub fn program(g: &mut Generator) -> Vec<String> {
    let mut parts = vec![tools::TRACER.to_owned(), DEFINITIONS.to_owned()];
    parts.extend(g.choose_themes(THEMES, 2..=4));
    if g.one_in(3) {
        parts.extend(g.choose_themes(SHARED_THEMES, 1..=1));
    }
    let count = g.pick(&[1, 1, 1, 2]);
    parts.push(changes(g, count));
    parts.extend((0..count).map(|index| kernel(g, index)));
    parts
}

/// The method through which `tick` and `trip` change the world. Its round is the kernel's index.
fn changes(g: &mut Generator, kernels: usize) -> String {
    let mut lines = Vec::new();
    for index in 0..kernels {
        if index == 0 || g.one_in(3) {
            lines.push(format!("({}) if round == {index}", collector::collection(g)));
        }
        if g.is_covered {
            lines.push(format!("switch_coverage if round == {index}"));
        }
        for _ in 0..g.rng.usize(1..=2) {
            let choices = if g.one_in(3) { CHANGES } else { g.theme().changes };
            lines.push(format!("({}) if round == {index}", g.expand_any(choices)));
        }
        if g.one_in(5) {
            lines.push(format!("({}) if round == {index}", g.expand_any(collector::CODE_COLLECTIONS)));
        }
    }
    fill("def change(round)\n  return unless once\n  BODY\n  nil\nend", "BODY", &collector::eased(g, lines))
}

fn kernel(g: &mut Generator, index: usize) -> String {
    let at_top_level = g.one_in(4);
    // The first is hot before its surprises, at any threshold that the campaign uses.
    let length = g.rng.u32(if index == 0 { 48..=60 } else { 5..=60 });
    g.nest = Nest::new(length, !at_top_level);
    let mut lines = vec![g.expand(SETUP)];
    let body = body(g, index == 0);
    let run = if at_top_level {
        tools::covered(g, index, body)
    } else {
        let (home, call) = g.pick(HOMES);
        let named = |text: &str| text.replace("NAME", &format!("kernel{index}")).replace("INPUTS", INPUTS);
        lines.push(tools::covered(g, index, fill(&named(home), "BODY", &body)));
        let run = format!("show({})", named(call));
        for turn in 0..g.pick(&[0, 0, 1, 2, 3]) {
            if g.is_stressed {
                lines.push(g.expand(if turn == 0 { "$start = `0 1 4`" } else { "$start = nil" }));
            }
            lines.push(run.clone());
        }
        run
    };
    let late = g.rng.u32(length * 2 / 3..length);
    lines.push(format!("$round = {index}; $fuse = late = {late}; trip.delete(late)"));
    lines.push(g.expand("$fuel = `1 2 3`"));
    for _ in 0..g.rng.usize(..=2) {
        let choices = g.theme().inputs;
        lines.push(g.expand_any(choices));
    }
    if g.is_stressed {
        // A kernel can end early, so a window is open from its start too.
        lines.push(g.expand("GC.pace($start = -1); $start = late - `0 1 3`"));
    }
    lines.push(run);
    lines.extend(g.is_stressed.then(|| collector::END_OF_STRESS.to_owned()));
    lines.push("$trace&.disable\nshow([v, vv, o, oo, s, ss, $seen, $log.size, $log.last(40)])".to_owned());
    lines.join("\n")
}

fn body(g: &mut Generator, is_first: bool) -> String {
    let mut lines = Vec::new();
    let mut results = Vec::new();
    for index in 0..g.locals.min(loops::MAX_LOCALS) {
        lines.push(g.expand(&format!("u{index} = `tame`; w{index} = `plain_float`")));
        results.push(format!("u{index}, w{index}"));
    }
    lines.push("@sum = $sum = 0; y = d0 = d1 = nil".to_owned());
    // An early error would leave the program with nothing hot.
    let warm_up = if is_first { "\n  repeat(40) { }" } else { "" };
    lines.push(g.expand(&format!("begin\n  `loop`\nrescue => error\n  report(error){warm_up}\nend")));
    lines.push(format!("show([{}, @sum, $sum, y])", results.join(", ")));
    lines.join("\n")
}
