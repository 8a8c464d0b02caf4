//! The argument planner: from what a call passes and what the callee takes, to the value of each parameter.
//!
//! Planning is a pure function, for methods, blocks and procs alike. Where the VM would raise, or convert an argument,
//! it has no plan.

use std::ops::Range;

use vm::abi::KEYWORD_BITS;
use vm::{Id, Params, Pc, Value};

/// What happens when the counts differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// Methods and lambdas raise.
    Strict,
    /// Blocks drop arguments, or make them up with nil.
    Lenient,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParameterSource {
    /// By index, the keywords' values coming after the positional ones.
    Argument(usize),
    Constant(Value),
    /// A new Array of these arguments.
    Array(Range<usize>),
    /// The very Array that the call splatted.
    Splatted,
    /// A new Hash of these keywords, by index among the keywords.
    Hash(Vec<usize>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub entry: Pc,
    /// How many arguments stay where they are, under the locals of a method that takes `...`.
    pub forwarded: usize,
    /// There is a source for each local that the parameters fill.
    pub params: Vec<ParameterSource>,
}

/// The last positional arguments were the items of an Array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Splat {
    pub items: usize,
    /// Whether an empty `**` came after it.
    pub had_keywords: bool,
}

impl Plan {
    /// The VM does not copy a splatted Array that a bare `*` takes whole, so the callee sees later changes to it.
    pub fn sharing(mut self, params: &Params, splat: Splat) -> Self {
        let only_rest = params.anonymous_rest && params.optional_entries.is_empty() && params.post == 0;
        if only_rest && !params.ruby2_keywords && (splat.had_keywords || !params.minds_keywords()) {
            let rest = &mut self.params[params.lead];
            if matches!(rest, ParameterSource::Array(items) if items.len() == splat.items) {
                *rest = ParameterSource::Splatted;
            }
        }
        self
    }
}

const NIL: ParameterSource = ParameterSource::Constant(Value::NIL);

/// Whether a block takes the items of a lone array argument, rather than the array.
pub fn spreads_lone_argument(params: &Params) -> bool {
    let optional = params.optional_entries.len().saturating_sub(1);
    !params.lone && (params.lead + params.post > 0 || optional > 1 || (optional == 1 && params.rest))
}

/// Plans a call of a method that takes `...`. Its one parameter is the call's own description.
pub fn forward(argc: usize, call_info: Value) -> Plan {
    Plan { entry: Pc::START, forwarded: argc, params: vec![ParameterSource::Constant(call_info)] }
}

pub fn plan(params: &Params, positional: usize, keywords: &[Id], arity: Arity) -> Option<Plan> {
    let mut given: Vec<ParameterSource> = (0..positional).map(ParameterSource::Argument).collect();
    if params.forwards || (!keywords.is_empty() && (params.refuses_keywords || params.ruby2_keywords)) {
        return None;
    }
    if !keywords.is_empty() && !params.takes_keywords() {
        given.push(ParameterSource::Hash((0..keywords.len()).collect()));
    }
    let mut plan = plan_positional(params, given, arity)?;
    if params.takes_keywords() {
        plan.params.extend(plan_keywords(params, positional, keywords)?);
    }
    plan.params.extend(params.block.then_some(NIL));
    (plan.params.len() == params.size).then_some(plan)
}

fn plan_positional(params: &Params, mut given: Vec<ParameterSource>, arity: Arity) -> Option<Plan> {
    let (required, optional) = (params.lead + params.post, params.optional_entries.len().saturating_sub(1));
    let most = if params.rest { usize::MAX } else { required + optional };
    if !(required..=most).contains(&given.len()) {
        (arity == Arity::Lenient).then(|| given.resize(given.len().clamp(required, most), NIL))?;
    }
    let filled = optional.min(given.len() - required);
    let post = given.split_off(given.len() - params.post);
    let rest = given.split_off(params.lead + filled);

    let mut sources = given;
    sources.resize(params.lead + optional, NIL);
    if params.rest {
        let all_on_stack = rest.iter().all(|source| matches!(source, ParameterSource::Argument(_)));
        sources.push(
            all_on_stack.then_some(ParameterSource::Array(params.lead + filled..params.lead + filled + rest.len()))?,
        );
    }
    sources.extend(post);
    Some(Plan {
        entry: params.optional_entries.get(filled).copied().unwrap_or(Pc::START),
        forwarded: 0,
        params: sources,
    })
}

fn plan_keywords(params: &Params, positional: usize, given: &[Id]) -> Option<Vec<ParameterSource>> {
    let mut sources = Vec::new();
    let mut unknown: Vec<usize> = (0..given.len()).collect();
    if let Some(keywords) = &params.keywords {
        let required = keywords.names.len() - keywords.defaults.len();
        let mut omitted = 0;
        for (index, name) in keywords.names.iter().enumerate() {
            unknown.retain(|&other| given[other] != *name);
            sources.push(match given.iter().position(|other| other == name) {
                Some(found) => ParameterSource::Argument(positional + found),
                None => match keywords.defaults[index.checked_sub(required)?] {
                    Value::UNDEF => {
                        omitted |= (index < KEYWORD_BITS).then(|| 1 << (index - required))?;
                        NIL
                    }
                    default => ParameterSource::Constant(default),
                },
            });
        }
        sources.push(ParameterSource::Constant(Value::fixnum(omitted)));
    }
    let distinct = given.iter().enumerate().all(|(index, name)| !given[..index].contains(name));
    let placed = distinct && (params.keyword_rest || unknown.is_empty());
    // The VM makes no Hash for a bare `**` that has nothing to pass on.
    let is_nil = params.anonymous_keyword_rest && params.keywords.is_none() && given.is_empty();
    sources.extend(params.keyword_rest.then_some(if is_nil { NIL } else { ParameterSource::Hash(unknown) }));
    placed.then_some(sources)
}

#[cfg(test)]
mod tests {
    use super::ParameterSource::{Argument, Array, Constant, Hash};
    use super::*;
    use vm::Keywords;

    fn names(numbers: &[u64]) -> Vec<Id> {
        numbers.iter().map(|&number| Id::imagined(number as u32)).collect()
    }

    fn sources(params: &Params, positional: usize, keywords: &[u64], arity: Arity) -> Option<Vec<ParameterSource>> {
        plan(params, positional, &names(keywords), arity).map(|plan| plan.params)
    }

    /// `(a, b = ?, *rest, c)`
    fn positional() -> Params {
        Params { size: 4, lead: 1, optional_entries: vec![Pc(0), Pc(7)], rest: true, post: 1, ..Params::default() }
    }

    /// `(first:, second: 5, third: computed)`
    fn with_keywords() -> Params {
        let keywords = Keywords { names: names(&[1, 2, 3]), defaults: vec![Value::fixnum(5), Value::UNDEF] };
        Params { size: 4, keywords: Some(keywords), ..Params::default() }
    }

    #[test]
    fn required_parameters_are_filled_before_optional_ones_and_the_rest() {
        let planned = |argc| plan(&positional(), argc, &[], Arity::Strict).map(|plan| (plan.entry, plan.params));
        assert_eq!(planned(1), None);
        assert_eq!(planned(2), Some((Pc(0), vec![Argument(0), NIL, Array(1..1), Argument(1)])));
        assert_eq!(planned(5), Some((Pc(7), vec![Argument(0), Argument(1), Array(2..4), Argument(4)])));
    }

    #[test]
    fn a_block_pads_and_drops_where_a_method_has_no_plan() {
        let pair = Params { size: 2, lead: 2, ..Params::default() };
        assert_eq!(sources(&pair, 1, &[], Arity::Lenient), Some(vec![Argument(0), NIL]));
        assert_eq!(sources(&pair, 3, &[], Arity::Lenient), Some(vec![Argument(0), Argument(1)]));
        assert_eq!(sources(&pair, 3, &[], Arity::Strict), None);
    }

    #[test]
    fn keywords_are_matched_by_name_and_a_computed_default_is_flagged() {
        let number = |number| Constant(Value::fixnum(number));
        let planned = |given| sources(&with_keywords(), 0, given, Arity::Strict);
        assert_eq!(planned(&[3, 1]), Some(vec![Argument(1), number(5), Argument(0), number(0)]));
        assert_eq!(planned(&[1]), Some(vec![Argument(0), number(5), NIL, number(0b10)]));
        assert_eq!(planned(&[2]), None, "a required keyword is missing");
        assert_eq!(planned(&[1, 9]), None, "a keyword is unknown");
    }

    #[test]
    fn keywords_that_no_parameter_names_become_a_hash() {
        let with_rest = Params { size: 5, keyword_rest: true, ..with_keywords() };
        assert_eq!(sources(&with_rest, 0, &[9, 1, 8], Arity::Strict).unwrap().last(), Some(&Hash(vec![0, 2])));
        let one = Params { size: 1, lead: 1, ..Params::default() };
        assert_eq!(sources(&one, 0, &[1, 2], Arity::Strict), Some(vec![Hash(vec![0, 1])]));
        assert_eq!(sources(&Params { refuses_keywords: true, ..one }, 0, &[1], Arity::Strict), None);
    }
}
