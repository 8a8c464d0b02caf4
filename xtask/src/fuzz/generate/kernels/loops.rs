//! The nest of loops in a kernel, and the holes that depend on where in it they are.

use crate::fuzz::generate::grammar::{Generator, fill};

/// Of each type: more than there are registers.
pub const MAX_LOCALS: usize = 18;
const MAX_DEPTH: usize = 3;

/// Each counts from 0 up to `count`.
const LOOPS: &[&str] = &[
    "`counter` = 0; while `counter` < `count`\n  `steps`\n  `counter` += 1\nend",
    "`counter` = 0; while `counter` < `count`\n  `steps`\n  `counter` += 1\nend",
    "`counter` = 0; while `counter` <= `count` - 1\n  `steps`\n  `counter` = `counter`.succ\nend",
    "`counter` = -1; while (`counter` += 1) < `count`\n  next if `cond`\n  `steps`\nend",
    "`counter` = 0; until `counter` `>= ==` `count`\n  `steps`\n  `counter` += 1\nend",
    "`counter` = 0; begin\n  `steps`\nend while (`counter` += 1) < `count`",
    "`counter` = 0; while true\n  `steps`\n  break if (`counter` += 1) >= `count`\nend",
    "`counter` = 0; `u` = `u` + (while `counter` < `count`\n  `steps`\n  `counter` += 1\nend; 2)",
    "`counter` = 0; y = [`w` * 1.5, Vec.new(`u`, 1), (while `counter` < `count`\n  `steps`\n  `counter` += 1\nend), `u`]",
    "`counter` = -1; y = loop do\n  `break raise(StopIteration)` if (`counter` += 1) >= `count`\n  `steps`\nend",
    "for `counter` in 0...`count`\n  `steps`\nend",
    "`count`.times do |`counter`|\n  `steps`\nend",
    "`count`.times do |`counter`|\n  next if `cond`\n  `steps`\nend",
    "y = 0.`upto step`(`count` - 1) do |`counter`|\n  `steps`\nend",
    "`count`.downto(1) do |e|\n  `counter` = `count` - e\n  `steps`\nend",
    "0.0.step(`count` - 1, 1.0) do |e|\n  `counter` = e.to_i\n  `steps`\nend",
    "y = (0`.. ...``count`).`each each map` do |`counter`|\n  `steps`\n  `int`\nend",
    "y = Array.new(`count`) do |`counter`|\n  `steps`\n  `int_or_flo`\nend",
    "repeat(`count`) do |`counter`|\n  `steps`\nend",
];

const OUTER_LOOPS: &[&str] = &[
    "k0 = 0; while k0 < row.size\n  `steps`\n  k0 += 1\nend",
    "for k0 in row\n  `steps`\nend",
    "y = row.`each each_index map select reject count` do |k0|\n  `steps`\n  `cond`\nend",
    "y = row.reverse.reverse_each do |k0|\n  `steps`\nend",
    "y = row.each_with_index do |e, k0|\n  `steps`\nend",
    "y = row.sum(`0 0 0.0`) do |k0|\n  `steps`\n  `int_or_flo`\nend",
    "y = row.inject(`0 0.5`) do |z, k0|\n  `steps`\n  z + `int_or_flo`\nend",
    "y = row.each_with_object([]) do |k0, z|\n  `steps`\n  z << `int`\nend",
    "y = row.`any? none? find index` do |k0|\n  `steps`\n  k0 == late + `1 2` && late > 0\nend",
    "y = row.all? do |k0|\n  `steps`\n  k0 != late\nend",
    "y = row.zip(reals).`each map` do |`k0,e (k0,e) k0,*e k0,`|\n  `steps`\n  k0\nend",
];

const INNER_LOOPS: &[&str] = &[
    "`counter` = 0; while `counter` `< < <=` v.size && `counter` < 10\n  `u` ^= v[`counter`] || 0\n  `steps`\n  `counter` += 1\nend",
    "`counter` = `count`; while (`counter` -= 1) >= 0\n  `steps`\nend",
    "`counter` = k0 & 3; while `counter` < 7\n  `steps`\n  `counter` += `2 3`\nend",
    "`5.downto(0) 6.step(0,-2) 1.step(7,3) (k0&7).times (k0&7).upto(5) (2..k0%5).each` do |`counter`|\n  `steps`\nend",
    "`v vv`.each_index do |`counter`|\n  `steps`\nend",
    "`v vv`.each_with_index do |e, `counter`|\n  `steps`\n  `u` ^= e\nend",
    "y = `v vv`.`each reverse_each map select reject count all?` do |e|\n  `counter` = e & 7\n  `steps`\n  e\nend",
];

/// What any kernel may have, whatever its themes.
const COMMON: &[&str] = &[
    "`u` = `int` & 0xffff",
    "`u` += `term`",
    "`w` += `flo_term`",
    "`d0 d1` = `int_or_flo`",
    "$log << `int_or_flo`",
    "if `cond`\n  `step`\nelse\n  `step`\nend",
    "if `cond`\n  `step`\nend",
];

/// Every kernel has one of these in its outermost loop, and may have more further in.
const SURPRISES: &[&str] = &[
    "tick",
    "TICK.call",
    "trip[k0]",
    "y = [`w` * 0.5, Vec.new(`u`, `w`), trip[k0], `u`]",
    "p0 = Vec.new(`term`, [`w`, `k`]); p1 = p0.y; `tick TICK.call trip[k0]`; `u` += p0.x; `w` = p1[0]",
    "`u` += twice(`k`) { |e| `tick TICK.call trip[k0]`; e }[1]",
    "change($round) if k0 == late",
    "`u` = `number` if k0 == late",
    "`w` = `number` if k0 == late",
    "`v=vv vv=v vv=v.dup oo=o oo=o.dup ss=s ss=s.dup v.freeze o.freeze` if k0 == late",
    "dump(binding) if k0 == late && once",
    "eval(\"`u` = `number`; show([d0, `w`])\") if k0 == late && once",
    "`leave` `int` if k0 == late",
    "if k0 == late && once\n  `step`\nend",
];

#[derive(Default)]
pub struct Nest {
    length: u32,
    may_return: bool,
    /// The `count` of each enclosing loop.
    counts: Vec<String>,
}

impl Nest {
    pub fn new(length: u32, may_return: bool) -> Self {
        Self { length, may_return, counts: Vec::new() }
    }

    pub fn is_inside(&self) -> bool {
        !self.counts.is_empty()
    }
}

pub fn hole(g: &mut Generator, name: &str) -> Option<String> {
    let depth = g.nest.counts.len();
    Some(match name {
        "u" | "w" => format!("{name}{}", g.rng.usize(..g.locals.min(MAX_LOCALS))),
        "k" => format!("k{}", g.rng.usize(..depth)),
        "counter" => format!("k{}", depth - 1),
        "count" => g.nest.counts[depth - 1].clone(),
        "length" => g.nest.length.to_string(),
        "leave" => if g.nest.may_return && g.rng.bool() { "return" } else { "break" }.to_owned(),
        "loop" => one_loop(g),
        "steps" => steps(g),
        "step" => step(g),
        _ => return None,
    })
}

fn one_loop(g: &mut Generator) -> String {
    let (count, special) = match g.nest.counts.len() {
        0 => (g.expand_any(&["n", "`length`"]), OUTER_LOOPS),
        1 => (g.rng.u32(2..=(300 / g.nest.length)).to_string(), INNER_LOOPS),
        _ => (g.rng.u32(2..=5).to_string(), INNER_LOOPS),
    };
    g.nest.counts.push(count);
    let choices = if g.one_in(3) { special } else { LOOPS };
    let text = g.expand_any(choices);
    g.nest.counts.pop();
    text
}

fn steps(g: &mut Generator) -> String {
    let depth = g.nest.counts.len();
    let mut lines: Vec<_> = (0..g.rng.usize(1..=3)).map(|_| step(g)).collect();
    if depth < MAX_DEPTH && g.one_in(2 * depth as u32) {
        lines.push(one_loop(g));
    }
    if depth == 1 || g.rng.bool() {
        lines.push(g.expand_any(SURPRISES));
    }
    g.rng.shuffle(&mut lines);
    if depth == 1 && g.is_stressed {
        lines.insert(0, "PACE.call(k0)".to_owned());
    }
    lines.join("\n")
}

fn step(g: &mut Generator) -> String {
    let choices = if g.one_in(5) { COMMON } else { g.theme().statements };
    let step = g.expand_any(choices);
    if g.one_in(10) { fill("begin\n  BODY\nrescue => error\n  $log << error.class\nend", "BODY", &step) } else { step }
}
