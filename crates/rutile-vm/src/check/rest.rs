//! The numbers that only a collection, a hook or a redefinition would show. `test/layout_test.rb` has these checked, in
//! a process that it can disturb at will, and gives the witnesses.

use std::sync::Mutex;

use super::*;
use crate::handles::Ec;

/// Calls a method of `test/programs/laboratory.rb`.
fn run(laboratory: Value, name: &str, arguments: &[usize]) -> usize {
    // SAFETY: the test's methods do not raise.
    unsafe { sys::rb_funcallv(laboratory, Id::named(name), arguments.len() as i32, arguments.as_ptr().cast()) }.word()
}

/// `version` is the VM's own, and `parameters` is the address of the collector's.
///
/// # Safety
/// `laboratory` must be the test's module, `sweep_page` the collector's own, and Rutile must have attached.
pub unsafe fn check(
    laboratory: Value,
    version: [i32; 3],
    parameters: usize,
    sweep_page: Option<sweep::SweepPage>,
) -> CheckResult {
    claim!(RUBY_VERSION[0]).is(version[0])?;
    collector(laboratory, parameters)?;
    // SAFETY: the caller's promise.
    in_stillness(|| unsafe { sweep::check(sweep_page) })?;
    sweep::rest(|name| run(laboratory, name, &[]))?;
    tags::check()?;
    in_stillness(regexps::check)?;
    events(laboratory)?;
    if oracles::rb_concurrent_set_new.exists {
        in_stillness(interning::check)?;
    }
    threads(laboratory)?;
    frames(laboratory)?;
    language(laboratory)?;
    operators(laboratory)
}

fn collector(laboratory: Value, parameters: usize) -> CheckResult {
    let heap = {
        let _still = Stillness::new();
        collector::check()?
    };
    let state_after = |name| (run(laboratory, name, &[]), read(heap.flags, 0)).1;
    claim!(COLLECTOR_MINOR).marks(&[state_after("collect_minor")], &[state_after("collect_major")])?;
    claim!(COLLECTOR_STRESSED).marks(&[state_after("stress")], &[state_after("relax")])?;
    claim!(POOL_FLOOR).is(read(parameters, 0))
}

fn events(laboratory: Value) -> CheckResult {
    let ractor = read(Ec::current().thread(), THREAD_RACTOR);
    let kinds = [
        (claim!(EVENT_CALL_OR_RETURN), ["call", "return"]),
        (claim!(EVENT_C_CALL_OR_RETURN), ["c_call", "c_return"]),
        (claim!(EVENT_BLOCK_CALL_OR_RETURN), ["b_call", "b_return"]),
        (claim!(EVENT_RAISE), ["raise", "raise"]),
    ];
    for (events, names) in kinds {
        run(laboratory, "listen", &names.map(symbol));
        together([claim!(RACTOR_EVENTS), events], |[field, events]| field.read(ractor) == Some(events.value))?;
        run(laboratory, "stop_listening", &[]);
    }
    run(laboratory, "listen_to_three_methods", &[]);
    own::targeted_hooks(ractor, 3)?;
    let hooked =
        sys::rb_callable_method_entry_or_negative(laboratory.class().ok_or("laboratory")?, Id::named("listen"));
    let crate::MethodBody::Ruby(hooked) = hooked.body() else { return Err("laboratory".into()) };
    let while_hooked = claim!(ISEQ_HOOKS).read(hooked.address());
    run(laboratory, "stop_listening", &[]);
    claim!(ISEQ_HOOKS).leads(hooked.address(), |hooks| hooks == 0 && while_hooked != Some(0))?;
    claim!(WARNING_PERFORMANCE).passes(|category| {
        let is_on_after = |name| (run(laboratory, name, &[]), sys::rb_warning_category_enabled_p(category as i32)).1;
        !is_on_after("warn_of_all_but_performance") && is_on_after("warn_of_performance_too")
    })
}

fn threads(laboratory: Value) -> CheckResult {
    static EVENTS: Mutex<Vec<(u32, Value)>> = Mutex::new(Vec::new());
    extern "C" fn hook(event: u32, thread: &Value, _: usize) {
        _ = EVENTS.lock().map(|mut events| events.push((event, *thread)));
    }
    sys::rb_internal_thread_add_event_hook(hook, u32::MAX, 0);
    run(laboratory, "wait_for_a_thread", &[]);
    let (events, main) = (EVENTS.lock().map(|events| events.clone()).unwrap_or_default(), sys::rb_thread_current());
    let of = |is_main| events.iter().filter(move |it| (it.1 == main) == is_main).map(|it| it.0);
    claim!(THREAD_EVENT_SUSPENDED).is(of(true).next().unwrap_or(0))?;
    claim!(THREAD_EVENT_RESUMED).is(of(true).next_back().unwrap_or(0))?;
    claim!(THREAD_EVENT_EXITED).is(of(false).next_back().unwrap_or(0))?;

    // SAFETY: the VM tells jobs apart by the addresses of their functions, and none of these is ever run.
    let jobs = (1..100_usize).map(|function| unsafe { ask!(rb_postponed_job_preregister(0, function, 0)) } as u32);
    claim!(NO_POSTPONED_JOB).is(jobs.max().unwrap_or(0))
}

fn frames(laboratory: Value) -> CheckResult {
    extern "C" fn hook(_: Value, verdict: &mut CheckResult) {
        let ec = Ec::current();
        *verdict = claim!(TRACE_FRAME).holds(read(ec.address(), EC_TRACE), ec.frame().address());
    }
    extern "C" fn inspect(inspector: usize, verdict: &mut CheckResult) -> Value {
        let ec = Ec::current();
        let frame = claim!(INSPECTOR_FRAME).holds(inspector, ec.frame().address());
        *verdict = claim!(INSPECTOR_EC).holds(inspector, ec.address()).and(frame);
        Value::NIL
    }
    let mut verdicts: [CheckResult; 2] = [Err("tracing".into()), Err("debug inspector".into())];
    let [traced, inspected] = verdicts.each_mut().map(|verdict| std::ptr::from_mut(verdict).expose_provenance());
    // SAFETY: each callback has the signature that its function wants, and its verdict outlives it.
    unsafe {
        let point = ask!(rb_tracepoint_new(Value::NIL, EVENT_C_CALL_OR_RETURN, hook as *const (), traced));
        ask!(rb_tracepoint_enable(point));
        run(laboratory, "itself", &[]);
        ask!(rb_tracepoint_disable(point));
        ask!(rb_debug_inspector_open(inspect as *const (), inspected));
    }
    verdicts.into_iter().collect()
}

fn language(laboratory: Value) -> CheckResult {
    // SAFETY: it returns a Hash.
    let witnesses = Witnesses(unsafe { Value::from_bits(run(laboratory, "witnesses", &[]) as u64) });
    claim!(REFINEMENT_MODULE).marks(&[flags(witnesses.get("refinement"))], &[flags(witnesses.get("module"))])?;
    let scope = |name| flags(read(witnesses.env(name), ENV_METHOD));
    claim!(SCOPE_SHARES_REFINEMENTS).marks(&[scope("in_refined_class")], &[scope("in_plain_class")])?;
    claim!(CallFlags::TAIL_CALL)
        .is(calls::flags_at(witnesses.method("tail"), "callee")?
            ^ calls::flags_at(witnesses.method("plain"), "callee")?)?;
    // The last local has the keywords that were omitted, or what `...` stands for.
    let last_local = |name| read(witnesses.env(name), -ENV_WORDS * WORD);
    claim!(KEYWORD_BITS).passes(|bits| {
        last_local("most_keywords") == fixnum((1 << bits) - 1) && last_local("one_keyword_more") & 1 == 0
    })?;
    // SAFETY: it is a method entry.
    claim!(METHOD_REFINED).is(unsafe { ask!(rb_get_cme_def_type(witnesses.entry("refined"))) } as u32)
}

fn operators(laboratory: Value) -> CheckResult {
    use Core::{Array, False, Float, Hash, Integer, Nil, Proc, Regexp, String, Symbol, True};
    let redefines = |operator: Claim, flag: Claim, core: Core, name| {
        together([operator, flag], |_| {
            // SAFETY: it reads within the VM's record, or just past it.
            let is_intact = || unsafe { sys::rb_BASIC_OP_UNREDEFINED_P(operator.value as u32, flag.value as u32) };
            is_intact() && (run(laboratory, "redefine", &[core.class().address(), symbol(name)]), !is_intact()).1
        })
    };
    let (integer, array, string) =
        (claim!(REDEFINED_IN_INTEGER), claim!(REDEFINED_IN_ARRAY), claim!(REDEFINED_IN_STRING));
    let rows = [
        (claim!(BasicOp::Plus), array, Array, "+"),
        (claim!(BasicOp::Minus), integer, Integer, "-"),
        (claim!(BasicOp::Times), integer, Integer, "*"),
        (claim!(BasicOp::Divide), integer, Integer, "/"),
        (claim!(BasicOp::Modulo), claim!(REDEFINED_IN_FLOAT), Float, "%"),
        (claim!(BasicOp::Equal), claim!(REDEFINED_IN_SYMBOL), Symbol, "=="),
        (claim!(BasicOp::CaseEqual), claim!(REDEFINED_IN_NIL), Nil, "==="),
        (claim!(BasicOp::CaseEqual), claim!(REDEFINED_IN_TRUE), True, "==="),
        (claim!(BasicOp::CaseEqual), claim!(REDEFINED_IN_FALSE), False, "==="),
        (claim!(BasicOp::Less), integer, Integer, "<"),
        (claim!(BasicOp::LessOrEqual), integer, Integer, "<="),
        (claim!(BasicOp::Append), string, String, "<<"),
        (claim!(BasicOp::Index), integer, Integer, "[]"),
        (claim!(BasicOp::SetIndex), array, Array, "[]="),
        (claim!(BasicOp::Length), array, Array, "length"),
        (claim!(BasicOp::Size), string, String, "size"),
        (claim!(BasicOp::Empty), array, Array, "empty?"),
        (claim!(BasicOp::Successor), integer, Integer, "succ"),
        (claim!(BasicOp::Greater), integer, Integer, ">"),
        (claim!(BasicOp::GreaterOrEqual), integer, Integer, ">="),
        (claim!(BasicOp::Match), claim!(REDEFINED_IN_REGEXP), Regexp, "=~"),
        (claim!(BasicOp::Freeze), string, String, "freeze"),
        (claim!(BasicOp::Intern), string, String, "-@"),
        (claim!(BasicOp::Max), array, Array, "max"),
        (claim!(BasicOp::Min), array, Array, "min"),
        (claim!(BasicOp::Call), claim!(REDEFINED_IN_PROC), Proc, "call"),
        (claim!(BasicOp::And), integer, Integer, "&"),
        (claim!(BasicOp::Or), integer, Integer, "|"),
        (claim!(BasicOp::Compare), integer, Integer, "<=>"),
        (claim!(BasicOp::Default), claim!(REDEFINED_IN_HASH), Hash, "default"),
    ];
    claim!(OPERATOR_MATCH).is(BasicOp::Match)?;
    rows.into_iter().try_for_each(|(operator, flag, core, name)| redefines(operator, flag, core, name))
}
