//! Our versions of the functions through which the VM talks to YJIT. They invalidate; they never compile.

use super::{classes, yjit};
use crate::engine::{Event, Unit, held, notify, referents};
use crate::lower::Dependency;
use crate::observe::stats::Detail;
use crate::{entry, observe, tier2};
use vm::{Class, Ec, Id, Iseq, Marker, Method, Value};

pub struct Hook {
    pub name: &'static str,
    pub function: usize,
    pub need: Need,
}

/// When a function has to be replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Always,
    /// Earlier releases of Ruby lack it.
    IfPresent,
    /// The original does no harm.
    IfPossible,
}

pub fn all() -> Vec<Hook> {
    macro_rules! hooks {
        ($need:expr; $($($name:ident)|+ => $function:path,)*) => {
            [$($(Hook { name: stringify!($name), function: $function as *const () as usize, need: $need },)+)*]
        };
    }
    let required = hooks! { Need::Always;
        rb_yjit_iseq_gen_entry_point => entry_point,
        rb_yjit_cme_invalidate => method_changed,
        rb_yjit_constant_state_changed => constant_changed,
        rb_yjit_invalidate_no_singleton_class => singleton_class_made,
        rb_yjit_invalidate_ep_is_bp => locals_escaped,
        rb_yjit_bop_redefined => operator_redefined,
        rb_yjit_before_ractor_spawn => ractor_spawned,
        rb_yjit_tracing_invalidate_all => tracing_enabled,
        rb_obj_reveal => classes::reveal,
        rb_define_alloc_func => classes::define_allocator,
        rb_undef_alloc_func => classes::undefine_allocator,
        rb_yjit_root_mark => mark_roots,
        rb_yjit_iseq_mark => mark_iseq,
        rb_yjit_iseq_free => free_iseq,
        // What code refers to is pinned, so compaction has nothing to update.
        rb_yjit_iseq_update_references => nothing,
        rb_yjit_root_update_references => objects_moved,
        rb_yjit_constant_ic_update | rb_yjit_lazy_push_frame | rb_yjit_incr_counter => nothing,
        rb_yjit_code_gc => yjit::collect_code,
        rb_yjit_get_stats => yjit::runtime_stats,
        rb_yjit_insns_compiled => yjit::compiled_instructions,
    };
    let recent = hooks! { Need::IfPresent;
        rb_yjit_mark_all_writeable | rb_yjit_mark_all_executable => nothing,
        rb_debug_inspector_current_depth => vm::inspector::current_depth,
        rb_debug_inspector_frame_depth => vm::inspector::frame_depth,
    };
    let optional = hooks! { Need::IfPossible;
        rb_yjit_invalidate_all_method_lookup_assumptions | rb_yjit_free_at_exit => nothing,
        rb_yjit_collect_binding_alloc | rb_yjit_collect_binding_set => nothing,
        // As in a YJIT that was not built for its own development.
        rb_yjit_disasm_iseq | rb_yjit_simulate_oom_bang => nothing,
        rb_yjit_stats_enabled_p => yjit::has_stats,
        rb_yjit_reset_stats_bang => yjit::reset_stats,
        rb_yjit_print_stats_p => no,
        rb_yjit_log_enabled_p => yjit::has_log,
        rb_yjit_get_log => yjit::log,
        rb_yjit_trace_exit_locations_enabled_p => yjit::traces_exits,
        rb_yjit_get_exit_locations => yjit::exit_locations,
    };
    required.into_iter().chain(recent).chain(optional).collect()
}

extern "C" fn nothing() -> Value {
    Value::NIL
}

extern "C" fn no() -> Value {
    Value::FALSE
}

extern "C" fn entry_point(iseq: Iseq, ec: Ec, resuming: bool) -> usize {
    entry::entry_for(ec, iseq, resuming).inspect(|_| Detail::Entries.add(1)).unwrap_or(0)
}

extern "C" fn method_changed(method: Method) {
    vm::forget_method(method);
    notify(Event::Ended(Dependency::Method(method)));
    if method.may_leave_caches_stale() {
        notify(Event::RefinedMethodChanged(method.name()));
    }
}

extern "C" fn constant_changed(name: Id) {
    notify(Event::Ended(Dependency::Constant(name)));
}

extern "C" fn singleton_class_made(original_class: Class) {
    observe::gave_singleton_class(original_class);
    notify(Event::Ended(Dependency::NoSingleton(original_class)));
}

extern "C" fn locals_escaped(iseq: Iseq) {
    notify(Event::LocalsEscaped(iseq));
}

extern "C" fn operator_redefined() {
    notify(Event::OperatorRedefined);
}

extern "C" fn ractor_spawned() {
    vm::close_memos();
    vm::close_targets();
    notify(Event::RactorsInUse);
}

extern "C" fn tracing_enabled() {
    vm::forget_all_targets();
    notify(Event::TracingEnabled);
}

extern "C" fn objects_moved() {
    vm::forget_memos();
    vm::forget_targets();
}

extern "C" fn mark_roots() {
    vm::pools::Pools::adjust();
    vm::forget_memos();
    vm::forget_targets();
    crate::runtime::replacements::close_buffers_if_limited();
    // SAFETY: the collector calls this hook as it marks its roots.
    let marker = &unsafe {
        vm::buffers::at_collection();
        Marker::in_hook()
    };
    held::mark(marker);
    tier2::mark_job(marker);
    referents::mark(marker);
    crate::runtime::regexp_literals::mark(marker);
    observe::exits::mark(marker);
}

extern "C" fn mark_iseq(payload: usize) {
    // SAFETY: the collector calls this hook as it marks a live ISEQ.
    unsafe { Unit::mark_payload(payload) }
}

extern "C" fn free_iseq(iseq: Iseq) {
    // SAFETY: the collector calls this hook as it frees the ISEQ.
    unsafe { Unit::free(iseq) }
}
