//! Programs that make one body hot by calling it.
//!
//! A program calls one hot body for [`ROUNDS`] rounds and prints all that it computes. In some rounds, mostly late ones,
//! the body's inputs change, or a `tick` in the midst of it changes the world. Each program draws on only a few themes,
//! so that what changes is what its code depends on.
//!
//! Names have fixed types, which keeps programs running and their data small:
//!
//! | Name | Holds |
//! |---|---|
//! | `i`, `n` | the round, and an integer small enough to be a shift count or an index |
//! | `a`, `b` | numbers, or nil; the body does not assign them |
//! | `t0`, `t1`, … | the body's numbers; never a right-hand factor, so that they grow only linearly |
//! | `s`, `v`, `h`, `o` | a string, an array of numbers, a hash with symbol keys, a `Base` |
//! | `x`, `y` | anything; `y` is written and shown but never read into a value, so that nothing nests without end |

use super::grammar::{self, Generator, Theme};
use super::{
    calls, collector, control, data, exits, hashes, intrinsics, iterators, lookups, objects, runtime, strings, text,
    tools, values,
};

/// Enough to pass the default call threshold and go on for a while.
pub const ROUNDS: u32 = 42;

const THEMES: &[&Theme] = &[
    &data::NUMBERS,
    &data::ARRAYS,
    &data::STRINGS,
    &data::OPERATORS,
    &calls::CALLS,
    &calls::CALLS,
    &calls::BLOCKS,
    &iterators::ITERATORS,
    &text::REGEXPS,
    &text::BUFFERS,
    &strings::STRINGS,
    &hashes::WRITES,
    &hashes::NAMES,
    &lookups::CROWDS,
    &lookups::TABLES,
    &lookups::LIGHT_CALLS,
    &objects::METHODS,
    &objects::METHODS,
    &objects::SHAPES,
    &objects::CONSTANTS,
    &objects::DEFINITIONS,
    &control::BRANCHES,
    &control::LOOPS,
    &control::EXCEPTIONS,
    &super::blocks::CROSSINGS,
    &super::blocks::SMALL_ARRAYS,
    &runtime::BINDINGS,
    &runtime::FIBERS,
    &tools::TRACING,
    &tools::TRACING,
    &tools::ALLOCATIONS,
    &intrinsics::ROWS,
    &intrinsics::ROWS,
    &intrinsics::ROWS,
    &intrinsics::RECIPES,
    &intrinsics::RECIPES,
    &collector::MORTALS,
    &collector::MORTALS,
    &collector::SCARCITY,
    &exits::RARE_EXITS,
];

const INPUTS: &str = "me, o, a, b, n, s, v, h, x, i";

/// Where the hot body lives, and how a round reaches it.
const HOMES: &[(&str, &str)] = &[
    ("class Base\n  def hot(INPUTS)\n    BODY\n  end\nend", "show(me.hot(INPUTS))"),
    ("class Base\n  def hot(INPUTS)\n    BODY\n  end\nend", "show(me.hot(INPUTS))"),
    ("class Base\n  def hot(INPUTS)\n    BODY\n  end\nend", "show(me.method(:hot).call(INPUTS))"),
    ("class Base\n  define_method(:hot) do |INPUTS|\n    BODY\n  end\nend", "show(me.hot(INPUTS))"),
    ("class Base\n  def hot(INPUTS)\n    1.times do\n      BODY\n    end\n  end\nend", "me.hot(INPUTS)"),
    ("HOT = lambda do |INPUTS|\n  BODY\nend", "show(me.instance_exec(INPUTS, &HOT))"),
];

pub fn program(g: &mut Generator) -> Vec<String> {
    let mut parts = g.choose_themes(THEMES, 1..=3);
    let (home, call) = g.pick(HOMES);
    let home = grammar::fill(&home.replace("INPUTS", INPUTS), "BODY", &hot_body(g));
    parts.push(tools::covered(g, 0, home));
    parts.push(changes(g));
    parts.push(driver(g, &call.replace("INPUTS", INPUTS)));
    parts
}

fn hot_body(g: &mut Generator) -> String {
    let locals: Vec<_> = (0..g.locals).map(|index| format!("t{index}")).collect();
    let mut lines: Vec<_> = locals.iter().map(|local| g.expand(&format!("{local} = `factor`"))).collect();
    lines.push("y = nil".to_owned());
    lines.extend((0..g.rng.usize(2..=4)).map(|_| g.statement()));
    lines.push(format!("show([{}, y])", locals.join(", ")));
    lines.join("\n")
}

pub fn round(g: &mut Generator) -> u32 {
    if g.one_in(5) { g.rng.u32(2..ROUNDS) } else { g.rng.u32(32..ROUNDS - 1) }
}

/// The method through which `tick` changes the world.
fn changes(g: &mut Generator) -> String {
    let mut lines = Vec::new();
    for theme in g.themes.clone().into_iter().filter(|theme| !theme.changes.is_empty()) {
        for _ in 0..g.rng.usize(1..=3) {
            lines.push(format!("({}) if round == {}", g.expand_any(theme.changes), round(g)));
        }
    }
    lines.push(format!("({}) if round == {}", collector::collection(g), round(g)));
    for _ in 0..if g.is_covered { g.rng.u32(1..=3) } else { 0 } {
        lines.push(format!("switch_coverage if round == {}", round(g)));
    }
    while g.one_in(4) {
        lines.push(format!("({}) if round == {}", g.expand_any(collector::CODE_COLLECTIONS), round(g)));
    }
    grammar::fill(
        "def change(round)\n  BODY\n  nil\nrescue => e\n  report(e)\nend",
        "BODY",
        &collector::eased(g, lines),
    )
}

fn driver(g: &mut Generator, call: &str) -> String {
    let start = g.expand(
        "$me = me = `class`.new\n$o = o = `class`.new\na = `tame`\nb = `tame`\nn = `0 1 2 2`\n$s = s = +`string`\n\
         $v = v = `array`\n$h = h = `hash`\nx = `constant_value`",
    );
    let mut lines = Vec::new();
    for _ in 0..g.rng.usize(2..=6) {
        let theme = g.theme();
        let choices = if theme.inputs.is_empty() || g.one_in(4) { values::INPUTS } else { theme.inputs };
        let (input, round) = (g.expand_any(choices), round(g));
        let condition = if g.one_in(5) { format!("i % {} == 1", g.rng.u32(2..6)) } else { format!("i == {round}") };
        lines.push(format!("({input}) if {condition}"));
    }
    if g.is_stressed {
        // The first window meets the compiler at work, and the second the changes.
        lines.push(g.expand("$start = i if i == `0 1 2 4 12 29` || i == `round`; PACE.call(i)"));
    }
    // The world changes at this round's first, second or third `tick`, or else after the body.
    lines.push(g.expand("$round = i; $fuse = `1 1 2 3`"));
    lines.push(format!("begin\n  {call}\nrescue => e\n  report(e)\nend\nchange(i) if $fuse > 0"));
    for theme in g.themes.clone() {
        lines.extend(theme.after_round.iter().map(|line| g.expand(line)));
    }
    let head = g.pick(&["ROUNDS.times do |i|", "i = -1; while (i += 1) < ROUNDS", "for i in 0...ROUNDS"]);
    let rounds = format!("{start}\n{}\n  BODY\nend\nshow([s, v, h])", head.replace("ROUNDS", &ROUNDS.to_string()));
    let rounds = grammar::fill(&rounds, "BODY", &lines.join("\n"));
    grammar::fill(g.pick(&["BODY", "def main\n  BODY\nend\nmain"]), "BODY", &rounds)
}
