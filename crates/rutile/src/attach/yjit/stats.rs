//! `RubyVM::YJIT.runtime_stats`: our counters, and YJIT's keys for what is the same here. `docs/yjit.md` defines them.

use std::sync::{LazyLock, Mutex};
use std::time::Instant;

use crate::attach::api;
use crate::engine::{self, Engine};
use crate::host::pages::page_size;
use crate::observe::stats::{self, Counter, Detail};
use vm::{Ec, Shape, Value};

/// These count what only YJIT has.
const ALWAYS_ZERO: [&str; 7] = [
    "cold_iseq_entry",
    "context_cache_bytes",
    "context_cache_hits",
    "deleted_defer_block_count",
    "exceptional_entry_escaped_env",
    "invalidate_constant_ic_fill",
    "vm_insns_count",
];

static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);
/// The counts as of the last `reset_stats!`. The counters themselves run on, since the compiler reads some.
static DISCARDED: Mutex<Vec<(String, u64)>> = Mutex::new(Vec::new());

pub fn start() {
    LazyLock::force(&STARTED);
}

fn counts() -> Vec<(String, u64)> {
    let alias = ("yjit_insns_count".into(), Counter::NativeInstructions.get());
    stats::snapshot().into_iter().chain(Detail::all()).chain([alias]).collect()
}

/// A level says how things stand, so it is not reset.
fn is_level(name: &str) -> bool {
    name.ends_with("_size") || name.ends_with("_page_count") || name == "max_inline_versions"
}

fn levels() -> [(&'static str, u64); 7] {
    let unused = engine::read(|engine| engine.code.space.end().0.wrapping_neg() as usize % page_size()) as u64;
    let contexts = engine::read(Engine::metadata_by_kind).into_iter().filter(|&(kind, _)| kind == "contexts");
    [
        ("inline_code_size", Counter::CodeRegionSize.get() - Detail::StubSize.get() - unused),
        ("yjit_alloc_size", crate::host::allocator::alloc_size() as u64),
        ("context_data_bytes", contexts.map(|(_, bytes)| bytes as u64).sum()),
        ("live_iseq_count", vm::yjit::live_iseq_count()),
        ("iseq_alloc_count", vm::yjit::iseq_alloc_count()),
        ("object_shape_count", Shape::count().into()),
        ("yjit_active_ns", STARTED.elapsed().as_nanos() as u64),
    ]
}

/// All of them, or the one for a key.
pub extern "C" fn runtime_stats(_: Ec, _: Value, key: Value) -> Value {
    let mut all = counts();
    for (name, before) in DISCARDED.lock().iter().flat_map(|counts| counts.iter()) {
        all.iter_mut().filter(|entry| entry.0 == *name).for_each(|entry| entry.1 = entry.1.saturating_sub(*before));
    }
    all.extend(levels().into_iter().chain(ALWAYS_ZERO.map(|name| (name, 0))).map(|(name, n)| (name.into(), n)));
    let all = api::counters(all);
    if key == Value::NIL {
        all
    } else {
        all.as_hash().and_then(|all| all.look_up(key, vm::Eql::Basic).found()).unwrap_or(Value::NIL)
    }
}

pub extern "C" fn reset_stats() -> Value {
    if let Ok(mut discarded) = DISCARDED.lock() {
        *discarded = counts().into_iter().filter(|(name, _)| !is_level(name)).collect();
    }
    Value::NIL
}
