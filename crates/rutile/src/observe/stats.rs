//! Counters. They are always on, but for the one that generated code keeps: `native_insn_count` needs `--stats`.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::host::allocator::alloc_size;
use ir::Reason;
use ir::passes::Remark;
use vm::Core;

macro_rules! counters {
    ($(#[$doc:meta])* $kind:ident { $($variant:ident $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $kind {
            $($variant,)*
        }

        impl $kind {
            const NAMES: &[&str] = &[$($name,)*];

            fn cells() -> &'static [AtomicU64] {
                static CELLS: [AtomicU64; $kind::NAMES.len()] = [const { AtomicU64::new(0) }; $kind::NAMES.len()];
                &CELLS
            }

            pub fn all() -> impl Iterator<Item = (String, u64)> {
                Self::NAMES.iter().zip(Self::cells()).map(|(name, cell)| (name.to_string(), cell.load(Relaxed)))
            }

            pub fn add(self, amount: u64) {
                Self::cells()[self as usize].fetch_add(amount, Relaxed);
            }
        }
    };
}

/// For counters that the compiler itself reads, or that are too busy for an atomic addition.
macro_rules! readable {
    ($($kind:ident)*) => {$(
        impl $kind {
            pub fn get(self) -> u64 {
                Self::cells()[self as usize].load(Relaxed)
            }

            pub fn set(self, value: u64) {
                Self::cells()[self as usize].store(value, Relaxed);
            }
        }
    )*};
}

readable!(Counter Detail Path);

impl Counter {
    /// For generated code to add to.
    pub fn address(self) -> usize {
        Self::cells()[self as usize].as_ptr() as usize
    }
}

counters! {
    Counter {
        CompiledIseqs "compiled_iseq_count",
        CompiledBlocks "compiled_block_count",
        OptimizedRegions "optimized_region_count",
        DroppedRegions "dropped_region_count",
        EvictedRegions "evicted_region_count",
        OptimizedEntries "optimized_entry_count",
        Deopts "deopt_count",
        NativeInstructions "native_insn_count",
        SideExits "side_exit_count",
        Invalidations "invalidation_count",
        CompileTime "compile_time_ns",
        OptimizeTime "optimize_time_ns",
        RegionTime "region_time_ns",
        RegionCodeSize "region_code_size",
        CodeRegionSize "code_region_size",
        RegexpCodeSize "regexp_code_size",
        CodeCollections "code_gc_count",
        FreedCodeSize "freed_code_size",
        FreedIseqs "freed_iseq_count",
        LivePages "live_page_count",
        FreedPages "freed_page_count",
    }
}

counters! {
    /// What is counted for `RubyVM::YJIT.runtime_stats` alone, under YJIT's names.
    Detail {
        StubSize "outlined_code_size",
        Entries "compiled_iseq_entry",
        Places "compiled_blockid_count",
        Branches "compiled_branch_count",
        Contexts "num_contexts_encoded",
        IteratorBlocks "inline_block_count",
        MostCopies "max_inline_versions",
        Failures "compilation_failure",
        InvalidatedByMethod "invalidate_method_lookup",
        InvalidatedByConstant "invalidate_constant_state_bump",
        InvalidatedBySingleton "invalidate_no_singleton_class",
        InvalidatedByEscape "invalidate_ep_escape",
        InvalidatedByOperator "invalidate_bop_redefined",
        InvalidatedByRactor "invalidate_ractor_spawn",
        InvalidatedByTracing "invalidate_everything",
    }
}

counters! {
    /// A way of lowering something.
    Path {
        RubyCall "ruby_call",
        CCall "c_call",
        Iterator "iterator",
        NativeTurns "native_turns",
        BlockCall "block_call",
        DefinedMethod "defined_method",
        InlinedMethod "inlined_method",
        DynamicCall "dynamic_call",
        AnyReceiver "any_receiver",
        CompiledRegexp "compiled_regexp",
        DeclinedRegexp "declined_regexp",
        AbandonedMatch "abandoned_match",
        DroppedRegexps "dropped_regexps",
        CopiedRegexp "copied_regexp",
        AnyName "any_name",
        StandIn "stand_in",
        EmptyKeywords "empty_keywords",
        SpreadKeywords "spread_keywords",
        SymbolCall "symbol_call",
        StructKeywords "struct_keywords",
        Super "super",
        Send "send",
        Forward "forward",
        MethodMissing "method_missing",
        Splat "splat",
        Allocation "allocation",
        StructMember "struct_member",
        Construction "construction",
        NewData "new_data",
        IvarRead "ivar_read",
        ModuleIvarRead "module_ivar_read",
        IvarWrite "ivar_write",
        IvarAdd "ivar_add",
        ConstantFolded "constant_folded",
        ScopedConstantFolded "scoped_constant_folded",
        HashLiteral "hash_literal",
        FrozenFolded "frozen_folded",
        MaskedArithmetic "masked_arithmetic",
        Switch "switch",
        InlineAllocation "inline_allocation",
        InlineResize "inline_resize",
        UncopiedLiteral "uncopied_literal",
        LoopRegion "loop_region",
        InlinedFrame "inlined_frame",
        InlinedBlock "inlined_block",
        Template "template",
        PolymorphicSite "polymorphic_site",
        FramelessCall "frameless_call",
        DirectBreak "direct_break",
        KeptFrames "kept_frames",
        UnboxedLoopValue "unboxed_loop_value",
        Hoisted "hoisted",
        ForwardedLoad "forwarded_load",
        KeyInPlace "key_in_place",
        RareArm "rare_arm",
        NeededFrame "needed_frame",
        RemovedAllocation "removed_allocation",
        DelayedAllocation "delayed_allocation",
        JoinedObject "joined_object",
        RemovedOverflowCheck "removed_overflow_check",
        RemovedBoundsCheck "removed_bounds_check",
        RebuiltObject "rebuilt_object",
    }
}

impl From<Remark> for Path {
    fn from(remark: Remark) -> Self {
        match remark {
            Remark::Hoisted => Self::Hoisted,
            Remark::ForwardedLoad => Self::ForwardedLoad,
            Remark::RemovedAllocation => Self::RemovedAllocation,
            Remark::DelayedAllocation => Self::DelayedAllocation,
            Remark::JoinedObject => Self::JoinedObject,
            Remark::RemovedOverflowCheck => Self::RemovedOverflowCheck,
            Remark::RemovedBoundsCheck => Self::RemovedBoundsCheck,
        }
    }
}

/// Whose method an intrinsic stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Definer {
    Core(Core),
    Extension(&'static str),
}

impl std::fmt::Display for Definer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Core(core) => write!(f, "{core:?}"),
            Self::Extension(title) => f.write_str(title),
        }
    }
}

/// Our own version of a core method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Intrinsic {
    Inline { owner: Definer, name: &'static str, arguments: usize, takes_more: bool },
    Framed { owner: Definer, name: &'static str },
    Loop { owner: Definer, name: &'static str, arguments: usize, source: &'static str, is_inlined: bool },
}

static EXITS: [AtomicU64; Reason::ALL.len()] = [const { AtomicU64::new(0) }; Reason::ALL.len()];
static DEOPTS: [AtomicU64; Reason::ALL.len()] = [const { AtomicU64::new(0) }; Reason::ALL.len()];
static INTRINSICS: Mutex<BTreeMap<Intrinsic, u64>> = Mutex::new(BTreeMap::new());

pub(super) fn count_exit(reason: Reason) {
    Counter::SideExits.add(1);
    EXITS[reason as usize].fetch_add(1, Relaxed);
}

pub(super) fn count_deopt(reason: Reason) {
    Counter::Deopts.add(1);
    DEOPTS[reason as usize].fetch_add(1, Relaxed);
}

pub fn count_path(path: Path) {
    path.add(1);
}

pub fn count_intrinsic(intrinsic: Intrinsic) {
    if let Ok(mut counts) = INTRINSICS.lock() {
        *counts.entry(intrinsic).or_default() += 1;
    }
}

/// How many sites were lowered to each, for those that any was.
pub fn intrinsics() -> BTreeMap<Intrinsic, u64> {
    INTRINSICS.lock().map(|counts| counts.clone()).unwrap_or_default()
}

/// What `Rutile.stats` returns: the totals, then the exits that have been taken, by reason.
pub fn snapshot() -> Vec<(String, u64)> {
    let by_reason = |prefix: &'static str, counts: &'static [AtomicU64]| {
        let all = Reason::ALL
            .iter()
            .zip(counts)
            .map(move |(reason, count)| (format!("{prefix}_{}", reason.name()), count.load(Relaxed)));
        all.filter(|(_, count)| *count > 0)
    };
    let totals = Counter::all().chain([("alloc_size".into(), alloc_size() as u64)]);
    totals.chain(by_reason("exit", &EXITS)).chain(by_reason("deopt", &DEOPTS)).collect()
}

/// How many sites were lowered each way. A block is compiled only as it is about to run, so each of them ran.
pub fn paths() -> Vec<(String, u64)> {
    let mut methods = BTreeMap::<_, u64>::new();
    for (intrinsic, count) in intrinsics() {
        if let Intrinsic::Inline { owner, name, .. } = intrinsic {
            *methods.entry(format!("{owner}#{name}")).or_default() += count;
        }
    }
    Path::all().chain(methods).collect()
}
