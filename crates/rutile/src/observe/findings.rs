//! Where in the user's source time is lost, and why. It is gathered only under `--stats`, and for a recording.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::Change;
use ir::Reason;
use vm::{Iseq, Pc};

/// Why a call is left to the VM's own dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum SlowCall {
    ManyReceivers,
    DoubleSplat,
    Splat,
    Super,
    Forwarding,
    Yield,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    Exit(Reason),
    Deopt(Reason),
    Invalidation(Change),
    SlowCall(SlowCall),
    /// An object got a class of its own, which no code is specialized for while the object is young.
    Singleton,
}

#[derive(Clone)]
pub struct Finding {
    pub cause: Cause,
    /// `file:line`, and the method or block.
    pub place: String,
    /// The same, as `--exclude` names the method, and the line.
    pub method: String,
    pub line: i32,
    pub count: u64,
    /// The part of the count that came before the last `start`.
    pub earlier: u64,
}

/// By an ISEQ's address, which can be used again. Then the counts are only put under an older name.
type Findings = FxHashMap<(usize, Pc, Cause), Finding>;

/// So that a program that makes code for ever does not grow for ever.
const MOST_FINDINGS: usize = 4096;

static IS_ON: AtomicBool = AtomicBool::new(false);
static FINDINGS: Mutex<Option<Findings>> = Mutex::new(None);

pub fn start() {
    if let Ok(Some(findings)) = FINDINGS.try_lock().as_deref_mut() {
        findings.values_mut().for_each(|finding| finding.earlier = finding.count);
    }
    IS_ON.store(true, Relaxed);
}

/// Forgets them all too.
pub fn stop() {
    IS_ON.store(false, Relaxed);
    _ = FINDINGS.try_lock().map(|mut findings| *findings = None);
}

pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Counts one finding. This never waits for the lock, so a fork cannot leave it stuck.
/// A count that meets another Ractor's is lost.
pub fn note(cause: Cause, iseq: Iseq, pc: Pc) {
    if is_on()
        && let Ok(mut findings) = FINDINGS.try_lock()
    {
        let finding = || Finding {
            cause,
            place: iseq.locate(pc),
            method: iseq.name().to_string(),
            line: iseq.line_at(pc),
            count: 0,
            earlier: 0,
        };
        let findings = findings.get_or_insert_default();
        findings.entry((iseq.address(), pc, cause)).or_insert_with(finding).count += 1;
        if findings.len() > MOST_FINDINGS {
            forget_the_rarer_half(findings);
        }
    }
}

fn forget_the_rarer_half(findings: &mut Findings) {
    let mut all: Vec<_> = findings.drain().collect();
    all.sort_unstable_by_key(|(_, finding)| finding.count);
    findings.extend(all.drain(MOST_FINDINGS / 2..));
}

/// The most frequent come first.
pub fn all() -> Vec<Finding> {
    let mut all: Vec<Finding> =
        FINDINGS.try_lock().iter().flat_map(|findings| findings.iter().flat_map(|map| map.values().cloned())).collect();
    all.sort_by(|a, b| (b.count, &a.place).cmp(&(a.count, &b.place)));
    all
}

impl Cause {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Exit(_) => "Exits to the interpreter",
            Self::Deopt(_) => "Exits from optimized code",
            Self::Invalidation(_) => "Invalidations",
            Self::SlowCall(_) => "Slow calls",
            Self::Singleton => "Singleton classes",
        }
    }

    /// Its kind and its reason, for programs.
    pub fn names(self) -> (&'static str, String) {
        match self {
            Self::Exit(reason) => ("exit", reason.name().into()),
            Self::Deopt(reason) => ("deopt", reason.name().into()),
            Self::Invalidation(_) => ("invalidation", String::new()),
            Self::SlowCall(why) => ("slow_call", format!("{why:?}")),
            Self::Singleton => ("singleton", String::new()),
        }
    }

    pub fn explain(self) -> &'static str {
        match self {
            Self::Exit(reason) | Self::Deopt(reason) => explain(reason),
            Self::Invalidation(change) => change.explain(),
            Self::SlowCall(SlowCall::ManyReceivers) => "it meets too many classes, or names",
            Self::SlowCall(SlowCall::DoubleSplat) => "it passes **keywords",
            Self::SlowCall(SlowCall::Splat) => "it passes a *splat that is long, varies, or ends in a Hash",
            Self::SlowCall(SlowCall::Super) => "super from define_method, from many methods, or with **keywords",
            Self::SlowCall(SlowCall::Forwarding) => "it forwards many kinds of call through ...",
            Self::SlowCall(SlowCall::Yield) => "it yields to many blocks, or to one that is not plain Ruby",
            Self::SlowCall(SlowCall::Other) => "its method, block or arguments need the VM's own set-up",
            Self::Singleton => "it gave an object a class of its own, so calls on that object are looked up afresh",
        }
    }
}

fn explain(reason: Reason) -> &'static str {
    match reason {
        Reason::Class => "a value of a new class arrived",
        Reason::Shape => "an object with other instance variables arrived, or a frozen one",
        Reason::Identity => "another block, method or name arrived",
        Reason::Length => "an array of another length was spread",
        Reason::Overflow => "an Integer outgrew 62 bits",
        Reason::Range => "an index, a key or a divisor was not of the usual kind",
        Reason::ReadOnly => "a frozen or shared object was written to",
        Reason::Cache => "a constant changed",
        Reason::Interrupt => "a signal, a finalizer or another thread was waiting",
        Reason::StackLimit => "the stack was nearly full",
        Reason::Tracing => "a TracePoint, Coverage or an allocation tracer was on",
        Reason::Once => "a /.../o or END ran for the first time",
        Reason::MemoryLimit => "--mem-size was reached",
        Reason::TimeLimit => "compiling had used up its share of the time",
        Reason::Declined => "the method is excluded, is too long, or makes tail calls",
        Reason::Fault => "the compiler failed; please report it",
        Reason::Unreached => "a path ran for the first time",
        Reason::Float => "a Float was -0.0, not finite, or very large or small",
        Reason::Hoisted => "a value changed kind between the turns of a loop",
        Reason::Iterator => "an iterator met an unexpected item, result or block",
        Reason::Frame => "a call set $~ or a block parameter",
        Reason::Invalidated => "a call changed something that the code had assumed",
        Reason::Injected => "--fail-guards",
    }
}
