//! Expands templates, which are Ruby with holes between backticks.
//!
//! A hole with spaces is a choice of one of its words. Any other hole names a [`Rule`], or is filled by
//! [`Generator::hole`] or [`kernels::hole`]. A hole that gives several lines must be alone on its own.

use std::ops::RangeInclusive;

use fastrand::Rng;

use super::calls::Signature;
use super::kernels::{self, Nest};
use super::{calls, collector, control, intrinsics, rounds, text, tools, values};

/// A family of features, with the changes that code using them must notice. Every field holds templates.
///
/// A theme for both kinds of program keeps to `y` and to the holes that both fill: `turn` is the round or the outermost
/// counter, `now` is true in one late turn, and `total` is a local to add an Integer to.
pub struct Theme {
    /// All of these come before the hot body.
    pub definitions: &'static [&'static str],
    pub statements: &'static [&'static str],
    /// Run by `tick`, under the hot body. They reach its objects through `$me`, `$o`, `$s`, `$v` and the like.
    pub changes: &'static [&'static str],
    /// Run between rounds, to give the body other arguments.
    pub inputs: &'static [&'static str],
    /// All of these end each round.
    pub after_round: &'static [&'static str],
}

impl Theme {
    pub const EMPTY: Self = Self { definitions: &[], statements: &[], changes: &[], inputs: &[], after_round: &[] };
}

/// A name, its templates, and those that may recur and so are used only near the root of an expression.
pub type Rule = (&'static str, &'static [&'static str], &'static [&'static str]);

const MAX_EXPRESSION_DEPTH: u32 = 3;
const MAX_NESTING: u32 = 2;

pub struct Generator {
    pub rng: Rng,
    pub themes: Vec<&'static Theme>,
    /// How many of `t0`, `t1`, … the hot body has.
    pub locals: usize,
    /// Those of `f0`, `f1`, … as first defined.
    pub signatures: Vec<Signature>,
    pub nest: Nest,
    pub is_stressed: bool,
    /// Whether the stress lasts through `change`.
    pub stresses_changes: bool,
    pub is_covered: bool,
    depth: u32,
    nesting: u32,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let locals = if rng.u32(..12) == 0 { rng.usize(8..40) } else { rng.usize(2..5) };
        Self {
            is_covered: rng.u32(..16) == 0,
            is_stressed: collector::is_stressed(seed),
            stresses_changes: false,
            rng,
            themes: Vec::new(),
            locals,
            signatures: Vec::new(),
            nest: Nest::default(),
            depth: 0,
            nesting: 0,
        }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    /// Draws themes for the program, and returns their definitions.
    pub fn choose_themes(&mut self, choices: &[&'static Theme], draws: RangeInclusive<usize>) -> Vec<String> {
        let earlier = self.themes.len();
        for _ in 0..self.rng.usize(draws) {
            let theme = self.pick(choices);
            if !self.themes.iter().any(|known| std::ptr::eq(*known, theme)) {
                self.themes.push(theme);
            }
        }
        let definitions: Vec<_> = self.themes[earlier..].iter().flat_map(|theme| theme.definitions).collect();
        definitions.into_iter().map(|definition| self.expand(definition)).collect()
    }

    pub fn theme(&mut self) -> &'static Theme {
        self.themes[self.rng.usize(..self.themes.len())]
    }

    pub fn expand_any(&mut self, templates: &[&str]) -> String {
        let template = self.pick(templates);
        self.expand(template)
    }

    pub fn expand(&mut self, template: &str) -> String {
        // Which method a refinement leaves the VM calling depends on the moment of collection.
        if self.is_stressed && template.contains("refine(") {
            return "nil".to_owned();
        }
        let mut text = String::new();
        for (index, piece) in template.split('`').enumerate() {
            if index % 2 == 0 {
                text += piece;
            } else {
                let filling = self.hole(piece);
                append_indented(&mut text, &filling);
            }
        }
        text
    }

    pub fn statement(&mut self) -> String {
        if self.nesting > MAX_NESTING {
            return self.expand_any(control::SIMPLE);
        }
        let templates = if self.one_in(6) { control::COMMON } else { self.theme().statements };
        let statement = self.expand_any(templates);
        if self.nesting == 0 && self.one_in(3) {
            return fill("begin\n  BODY\nrescue => e\n  report(e)\nend", "BODY", &statement);
        }
        statement
    }

    fn hole(&mut self, name: &str) -> String {
        match name {
            _ if name.contains(' ') => self.pick(&name.split(' ').collect::<Vec<_>>()).to_owned(),
            "t" => format!("t{}", self.rng.usize(..self.locals)),
            // A counter that no enclosing statement uses.
            "j" => format!("j{}", self.nesting),
            "round" => rounds::round(self).to_string(),
            "turn" => if self.nest.is_inside() { "k0" } else { "i" }.to_owned(),
            "now" => self.expand(if self.nest.is_inside() { "k0 == late" } else { "i == `round`" }),
            "total" => self.hole(if self.nest.is_inside() { "u" } else { "t" }),
            "outgrowth" => self.expand_any(collector::OUTGROWTHS),
            "novelty" => self.expand_any(tools::NOVELTIES),
            "body" => self.body(),
            "callee" => calls::define(self),
            "new_callee" => calls::redefine(self),
            "call" => calls::call(self),
            "bare_call" => calls::call_without_block(self),
            "block_parameters" => calls::block_parameters(self),
            _ => kernels::hole(self, name).unwrap_or_else(|| self.rule(name)),
        }
    }

    fn body(&mut self) -> String {
        let step = if self.one_in(3) { 1 } else { 2 };
        self.nesting += step;
        let statements: Vec<_> = (0..self.rng.usize(1..=2)).map(|_| self.statement()).collect();
        self.nesting -= step;
        statements.join("\n")
    }

    fn rule(&mut self, name: &str) -> String {
        let mut rules =
            [values::RULES, calls::RULES, text::RULES, intrinsics::RULES, kernels::RULES].into_iter().flatten();
        let &(_, leaves, branches) = rules.find(|rule| rule.0 == name).unwrap_or_else(|| panic!("no rule `{name}`"));
        if branches.is_empty() || self.rng.u32(..=MAX_EXPRESSION_DEPTH) <= self.depth {
            return self.expand_any(leaves);
        }
        self.depth += 1;
        let text = self.expand_any(branches);
        self.depth -= 1;
        text
    }
}

/// Puts `lines` where `frame` has `marker`, at its indentation.
pub fn fill(frame: &str, marker: &str, lines: &str) -> String {
    let (before, after) = frame.split_once(marker).expect("the frame has the marker");
    let mut text = before.to_owned();
    append_indented(&mut text, lines);
    text + after
}

fn append_indented(text: &mut String, lines: &str) {
    let current = text.rsplit('\n').next().unwrap_or_default();
    let newline = format!("\n{}", &current[..current.len() - current.trim_start().len()]);
    *text += &lines.replace('\n', &newline);
}
