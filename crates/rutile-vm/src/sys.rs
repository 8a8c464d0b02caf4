//! The VM's functions and globals that Rust code uses, found by name when attaching.
//!
//! A function is declared `safe` when its typed handles are all it needs, and it neither raises nor runs Ruby. It may
//! still collect garbage.
#![allow(non_snake_case)]

use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::abi::{FieldIndex, SPELLINGS};
use crate::handles::{
    BlockHandler, CallData, CallInfo, Class, ControlFrame, Ec, Env, Id, Inspector, Iseq, LexicalScope, Method, Value,
};

/// A symbol of the VM's image.
pub struct Symbol {
    /// As this version of Ruby spells it.
    pub name: &'static str,
    /// Whether this version has it at all.
    pub exists: bool,
    address: AtomicUsize,
}

impl Symbol {
    pub const fn named(name: &'static str) -> Self {
        let (mut spelling, mut index) = (Some(name), 0);
        while index < SPELLINGS.len() {
            if SPELLINGS[index].0.as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
                spelling = SPELLINGS[index].1;
            }
            index += 1;
        }
        let (name, exists) = if let Some(spelling) = spelling { (spelling, true) } else { (name, false) };
        Self { name, exists, address: AtomicUsize::new(0) }
    }

    /// # Safety
    /// The address must be that of the VM's function or global of this name.
    pub unsafe fn bind(&self, address: usize) {
        self.address.store(address, Ordering::Relaxed);
    }

    pub fn is_bound(&self) -> bool {
        self.address.load(Ordering::Relaxed) != 0
    }

    /// For a hot path that runs only once the symbol is bound.
    #[inline(always)]
    pub fn bound_address(&self) -> usize {
        debug_assert!(self.is_bound(), "{} is used before attaching", self.name);
        self.address.load(Ordering::Relaxed)
    }

    pub fn address(&self) -> usize {
        let address = self.address.load(Ordering::Relaxed);
        assert!(address != 0, "{} is used before attaching", self.name);
        address
    }
}

/// The functions whose calls `attach::detours` leads to us. One is bound only if that could be done.
#[allow(non_upper_case_globals)]
pub mod detoured {
    use super::Symbol;

    pub static rb_class_inherited_p: Symbol = Symbol::named("rb_class_inherited_p");
    pub static rb_vm_exec: Symbol = Symbol::named("rb_vm_exec");
    pub static rb_profile_frames: Symbol = Symbol::named("rb_profile_frames");
    pub static rb_profile_thread_frames: Symbol = Symbol::named("rb_profile_thread_frames");
    pub static rb_ary_new: Symbol = Symbol::named("rb_ary_new");
    pub static rb_ary_new_from_values: Symbol = Symbol::named("rb_ary_new_from_values");
    pub static tr_trans: Symbol = Symbol::named("tr_trans");
    pub static rb_iseq_add_local_tracepoint_recursively: Symbol =
        Symbol::named("rb_iseq_add_local_tracepoint_recursively");
    pub static vm_trace: Symbol = Symbol::named("vm_trace");
    pub static gc_marks_finish: Symbol = Symbol::named("gc_marks_finish");
}

macro_rules! wrapper {
    (safe $name:ident($($arg:ident: $ty:ty),*) $(-> $result:ty)?) => {
        #[inline(always)]
        pub fn $name($($arg: $ty),*) $(-> $result)? {
            // SAFETY: the symbol has this C signature, and live handles are all that it needs.
            unsafe { std::mem::transmute::<usize, extern "C" fn($($ty),*) $(-> $result)?>(symbol::$name.bound_address())($($arg),*) }
        }
    };
    (unsafe $name:ident($($arg:ident: $ty:ty),*) $(-> $result:ty)?) => {
        /// # Safety
        /// The arguments must suit the C function. If it can raise, no Rust frame below may own anything.
        #[inline(always)]
        pub unsafe fn $name($($arg: $ty),*) $(-> $result)? {
            // SAFETY: the symbol has this C signature; the rest is the caller's promise.
            unsafe { std::mem::transmute::<usize, extern "C" fn($($ty),*) $(-> $result)?>(symbol::$name.bound_address())($($arg),*) }
        }
    };
}

macro_rules! imports {
    (
        statics { $($global:ident)* }
        $($safety:tt fn $name:ident($($arg:ident: $ty:ty),*) $(-> $result:ty)?;)*
    ) => {
        #[allow(non_upper_case_globals)]
        pub mod symbol {
            use $crate::sys::Symbol;
            $(pub static $global: Symbol = Symbol::named(stringify!($global));)*
            $(pub static $name: Symbol = Symbol::named(stringify!($name));)*
        }

        pub static SYMBOLS: &[&$crate::sys::Symbol] = &[$(&symbol::$global,)* $(&symbol::$name,)*];

        $($crate::sys::wrapper!($safety $name($($arg: $ty),*) $(-> $result)?);)*
    };
}

pub(crate) use {imports, wrapper};

imports! {
    statics {
        rb_cArray rb_cBasicObject rb_cClass rb_cFalseClass rb_cFloat rb_cHash rb_cInteger rb_cIO rb_cModule
        rb_cNilClass rb_cNumeric rb_cObject rb_cProc rb_cRange rb_cRegexp rb_cString rb_cSymbol rb_cTrueClass rb_mKernel rb_mMath
        rb_cRefinement rb_cSet rb_cStruct rb_cThread rb_mEnumerable ruby_current_vm_ptr ruby_single_main_ractor ruby_vm_event_flags
        rb_mRubyVMFrozenCore rb_block_param_proxy rb_class_new_instance_pass_kw rb_warn rb_raise
        rb_false rb_obj_equal rb_obj_not rb_obj_not_equal
        rb_eTypeError rb_eSysStackError rb_eSystemCallError rb_cWarningBuffer rb_cContinuation
        rb_yjit_enabled_p rb_yjit_call_threshold ruby_vm_event_enabled_global_flags
        first_jit_cont rb_yjit_live_iseq_count rb_yjit_iseq_alloc_count
        rb_output_fs rb_mComparable rb_data_s_new rb_data_initialize_m struct_alloc rb_class_allocate_instance
        rb_mod_to_s rb_nil_to_s rb_true_to_s rb_false_to_s rb_int_to_s
    }

    // The state of the VM.
    safe fn rb_current_ec_noinline() -> Option<Ec>;
    safe fn rb_vm_top_self() -> Value;
    safe fn rb_thread_alone() -> c_int;
    safe fn rb_thread_current() -> Value;
    safe fn rb_obj_is_kind_of(object: Value, class: Class) -> Value;
    unsafe fn rb_thread_local_aref(thread: Value, name: Id) -> Value;
    safe fn rb_frame_this_func() -> Option<Id>;
    safe fn rb_c_method_tracing_currently_enabled(ec: Ec) -> bool;
    safe fn rb_warning_category_enabled_p(category: c_int) -> bool;
    unsafe fn rb_BASIC_OP_UNREDEFINED_P(operator: u32, classes: u32) -> bool;
    unsafe fn rb_jit_vm_lock_then_barrier(level: *mut u32, file: *const c_char, line: c_int);
    unsafe fn rb_jit_vm_unlock(level: *mut u32, file: *const c_char, line: c_int);
    unsafe fn rb_yjit_tracing_invalidate_all();
    unsafe fn rb_st_foreach(table: usize, visit: unsafe extern "C" fn(usize, usize, usize) -> c_int, data: usize) -> c_int;
    safe fn rb_postponed_job_preregister(flags: u32, run: extern "C" fn(usize), data: usize) -> u32;
    unsafe fn rb_postponed_job_trigger(job: u32);
    unsafe fn rb_protect(run: unsafe extern "C" fn(usize) -> Value, data: usize, state: *mut c_int) -> Value;
    safe fn rb_set_end_proc(run: extern "C" fn(Value), data: Value);
    safe fn ruby_vm_at_exit(run: extern "C" fn(usize));
    safe fn rb_internal_thread_add_event_hook(hook: extern "C" fn(u32, &Value, usize), events: u32, data: usize) -> usize;
    unsafe fn rb_internal_thread_remove_event_hook(hook: usize) -> bool;

    // What `RubyVM::YJIT` reports.
    safe fn rb_yjit_option_disable() -> bool;
    safe fn rb_yjit_stats_enabled_p(ec: Ec, receiver: Value) -> Value;
    safe fn rb_yjit_trace_exit_locations_enabled_p(ec: Ec, receiver: Value) -> Value;
    safe fn rb_object_shape_count() -> Value;
    unsafe fn rb_iseqw_to_iseq(code: Value) -> Iseq;
    unsafe fn rb_profile_frames(skipped: c_int, room: c_int, frames: *mut Value, lines: *mut c_int) -> c_int;
    unsafe fn rb_yjit_exit_locations_dict(words: *const u64, lines: *const c_int, count: c_int) -> Value;

    // The collector.
    unsafe fn rb_gc_stat(key: Value) -> usize;
    unsafe fn rb_gc_latest_gc_info(key: Value) -> Value;
    unsafe fn ruby_xfree(block: *mut u8);
    safe fn rb_gc_adjust_memory_usage(change: isize);
    safe fn rb_gc_count() -> usize;
    safe fn rb_during_gc() -> c_int;
    safe fn rb_gc_modular_gc_loaded_p() -> bool;
    unsafe fn rb_gc_obj_slot_size(object: Value) -> usize;
    unsafe fn rb_gc_register_address(slot: *mut Value);
    unsafe fn rb_objspace_garbage_object_p(object: Value) -> c_int;
    unsafe fn rb_gc_mark(object: Value);
    unsafe fn ruby_xmalloc(size: usize) -> *mut u8;
    unsafe fn rb_gc_writebarrier(parent: Value, child: Value);
    unsafe fn rb_gc_writebarrier_remember(object: Value);

    // Values.
    unsafe fn rb_intern2(name: *const u8, length: i64) -> Id;
    safe fn rb_id2name(id: Id) -> *const c_char;
    safe fn rb_id2sym(id: Id) -> Value;
    unsafe fn rb_get_symbol_id(symbol: Value) -> Option<Id>;
    unsafe fn ruby_float_mod(x: f64, y: f64) -> f64;
    unsafe fn rb_dbl2big(finite: f64) -> Value;
    safe fn rb_float_new(float: f64) -> Value;
    unsafe fn rb_ary_new_from_values(count: i64, items: *const Value) -> Value;
    unsafe fn rb_check_array_type(value: Value) -> Value;
    unsafe fn rb_check_type(value: Value, builtin: u32);
    unsafe fn rb_ary_resize(array: Value, length: i64) -> Value;
    unsafe fn rb_ary_store(array: Value, index: i64, item: Value);
    unsafe fn rb_ary_cat(array: Value, items: *const Value, count: usize) -> Value;
    unsafe fn rb_ary_dup(array: Value) -> Value;
    unsafe fn rb_ary_push(array: Value, item: Value) -> Value;
    safe fn rb_ary_new_capa(capacity: usize) -> Value;
    unsafe fn rb_range_new(first: Value, last: Value, exclusive: c_int) -> Value;
    unsafe fn rb_int_plus(integer: Value, other: Value) -> Value;
    unsafe fn rb_rational_plus(rational: Value, other: Value) -> Value;
    unsafe fn rb_num2dbl(number: Value) -> f64;
    unsafe fn rb_big2dbl(bignum: Value) -> f64;
    unsafe fn rb_funcallv(receiver: Value, name: Id, count: c_int, arguments: *const Value) -> Value;
    unsafe fn rb_hash_foreach(hash: Value, visit: unsafe extern "C" fn(Value, Value, usize) -> c_int, data: usize);
    unsafe fn rb_any_hash(key: Value) -> u64;
    unsafe fn rb_str_hash(string: Value) -> u64;
    unsafe fn rb_utf8_str_new(bytes: *const u8, length: usize) -> Value;
    safe fn rb_st_hash_uint32(hash: u64, number: u32) -> u64;
    safe fn rb_st_hash_end(hash: u64) -> u64;
    unsafe fn rb_hash_key_str(string: Value) -> Value;
    unsafe fn rb_st_init_existing_table_with_size(table: *mut c_void, kind: usize, room: usize) -> usize;
    unsafe fn rb_st_add_direct_with_hash(table: *mut c_void, key: Value, value: Value, hash: u64);
    unsafe fn rb_st_compact_table(table: *mut c_void);
    unsafe fn rb_equal_opt(a: Value, b: Value) -> Value;
    unsafe fn rb_str_equal(a: Value, b: Value) -> Value;
    safe fn rb_hash_new() -> Value;
    unsafe fn rb_hash_aset(hash: Value, key: Value, value: Value) -> Value;
    unsafe fn rb_hash_delete(hash: Value, key: Value) -> Value;
    unsafe fn rb_to_hash_type(value: Value) -> Value;
    unsafe fn rb_hash_size_num(hash: Value) -> usize;
    unsafe fn rb_reg_match(regexp: Value, string: Value) -> Value;
    unsafe fn rb_enc_str_coderange(string: Value) -> u32;
    safe fn rb_str_buf_new(capacity: usize) -> Value;
    unsafe fn rb_str_buf_append(string: Value, other: Value) -> Value;
    unsafe fn rb_str_capacity(string: Value) -> usize;
    unsafe fn rb_str_modify_expand(string: Value, more: usize);
    unsafe fn rb_str_subseq(string: Value, offset: usize, count: usize) -> Value;
    unsafe fn rb_str_byte_substr(string: Value, offset: Value, count: Value) -> Value;
    unsafe fn rb_str_dup(string: Value) -> Value;
    unsafe fn rb_str_intern(string: Value) -> Value;
    unsafe fn rb_str_length(string: Value) -> Value;
    unsafe fn rb_str_opt_plus(string: Value, other: Value) -> Value;
    unsafe fn rb_ec_str_resurrect(ec: Ec, literal: Value, is_chilled: bool) -> Value;
    unsafe fn rb_sym2str(symbol: Value) -> Value;
    unsafe fn rb_sym_to_s(symbol: Value) -> Value;
    unsafe fn rb_fix_to_s(fixnum: Value) -> Value;
    unsafe fn rb_str_concat_literals(count: usize, parts: *const Value) -> Value;
    safe fn rb_reg_alloc() -> Value;
    unsafe fn rb_reg_init_copy(copy: Value, original: Value) -> Value;
    unsafe fn rb_reg_new_ary(parts: Value, options: c_int) -> Value;
    unsafe fn rb_ary_tmp_new_from_values(class: Value, count: usize, items: *const Value) -> Value;
    unsafe fn rb_ary_clear(array: Value) -> Value;
    safe fn rb_obj_freeze(object: Value) -> Value;
    unsafe fn rb_check_id(name: *mut Value) -> Option<Id>;
    unsafe fn rb_check_id_cstr(name: *const u8, length: usize, encoding: usize) -> Option<Id>;
    safe fn rb_utf8_encoding() -> usize;
    safe fn rb_vm_empty_cc() -> usize;
    unsafe fn rb_reg_options(regexp: Value) -> c_int;
    unsafe fn rb_str_resurrect(string: Value) -> Value;
    unsafe fn rb_RSTRING_PTR(string: Value) -> *const u8;
    unsafe fn rb_hash_stlike_lookup(hash: Value, key: Value, found: *mut Value) -> c_int;
    safe fn rb_obj_is_proc(value: Value) -> Value;
    unsafe fn rb_jit_get_proc_ptr(proc: Value) -> usize;

    // Classes and shapes.
    safe fn rb_mod_name(class: Class) -> Value;
    safe fn rb_const_lookup(class: Class, name: Id) -> usize;
    safe fn rb_RCLASS_ORIGIN(class: Class) -> Class;
    safe fn rb_class_get_superclass(class: Class) -> Option<Class>;
    unsafe fn rb_class_attached_object(class: Class) -> Value;
    unsafe fn rb_class_inherited_p(class: Class, ancestor: Class) -> Value;
    safe fn rb_obj_shape_id(value: Value) -> u32;

    // Methods and calls.
    safe fn rb_callable_method_entry_or_negative(class: Class, name: Id) -> Method;
    unsafe fn rb_aliased_callable_method_entry(method: Method) -> Method;
    unsafe fn rb_check_overloaded_cme(method: Method, call: CallInfo) -> Method;
    safe fn rb_METHOD_ENTRY_VISI(method: Method) -> u32;
    safe fn rb_get_cme_def_type(method: Method) -> u32;
    unsafe fn rb_get_cme_def_body_attr_id(method: Method) -> Id;
    unsafe fn rb_get_cme_def_body_optimized_type(method: Method) -> u32;
    unsafe fn rb_get_cme_def_body_optimized_index(method: Method) -> u32;
    unsafe fn rb_get_cme_def_body_cfunc(method: Method) -> usize;
    unsafe fn rb_get_mct_argc(function: usize) -> c_int;
    unsafe fn rb_get_mct_func(function: usize) -> usize;
    unsafe fn rb_get_def_original_id(definition: usize) -> Id;
    unsafe fn rb_get_def_iseq_ptr(definition: usize) -> Iseq;
    unsafe fn rb_get_def_bmethod_proc(definition: usize) -> Value;
    safe fn rb_vm_ci_argc(call: CallInfo) -> u32;
    safe fn rb_vm_ci_mid(call: CallInfo) -> Option<Id>;
    safe fn rb_vm_ci_flag(call: CallInfo) -> u32;
    safe fn rb_vm_ci_kwarg(call: CallInfo) -> usize;
    unsafe fn rb_get_cikw_keyword_len(keywords: usize) -> c_int;
    unsafe fn rb_get_cikw_keywords_idx(keywords: usize, index: c_int) -> Value;

    // Definitions.
    safe fn rb_vm_cref() -> LexicalScope;
    safe fn rb_vm_cref_new_toplevel() -> LexicalScope;
    safe fn rb_id2str(name: Id) -> Value;
    safe fn rb_class_real(class: Class) -> Value;
    safe fn rb_estimate_iv_count(class: Class, initialize: Iseq) -> FieldIndex;
    safe fn rb_module_new() -> Value;
    unsafe fn rb_singleton_class(object: Value) -> Value;
    unsafe fn rb_add_method_iseq(class: Value, name: Id, body: Iseq, scope: LexicalScope, visibility: u32);
    unsafe fn rb_autoload_load(outer: Value, name: Id) -> Value;
    unsafe fn rb_const_defined_at(outer: Value, name: Id) -> c_int;
    unsafe fn rb_const_get_at(outer: Value, name: Id) -> Value;
    unsafe fn rb_public_const_get_at(outer: Value, name: Id) -> Value;
    unsafe fn rb_const_source_location_at(outer: Value, name: Id) -> Value;
    unsafe fn rb_const_set(outer: Value, name: Id, value: Value);
    unsafe fn rb_set_class_path_string(module: Value, outer: Value, name: Value);
    unsafe fn rb_define_class_id(name: Id, superclass: Value) -> Value;
    unsafe fn rb_get_alloc_func(class: Value) -> usize;
    unsafe fn rb_define_alloc_func(class: Value, allocator: usize);
    unsafe fn rb_class_inherited(superclass: Value, class: Value) -> Value;

    // Bytecode.
    safe fn rb_vm_get_insns_address_table() -> *const usize;
    unsafe fn rb_insn_name(opcode: u64) -> *const c_char;
    unsafe fn rb_insn_len(opcode: u64) -> c_int;
    unsafe fn rb_iseq_opcode_at_pc(iseq: Iseq, pc: *const u64) -> c_int;
    unsafe fn rb_iseq_event_flags(iseq: Iseq, position: usize) -> u32;
    safe fn rb_iseq_label(iseq: Iseq) -> Value;
    safe fn rb_iseq_path(iseq: Iseq) -> Value;
    safe fn rb_iseq_realpath(iseq: Iseq) -> Value;
    safe fn rb_iseq_first_lineno(iseq: Iseq) -> Value;
    unsafe fn rb_iseq_line_no(iseq: Iseq, position: usize) -> u32;
    unsafe fn rb_iseq_reset_jit_func(iseq: usize);
    unsafe fn rb_jit_for_each_iseq(visit: extern "C" fn(Iseq, *mut c_void), data: *mut c_void);

    // Running frames.
    safe fn rb_vm_frame_method_entry(frame: ControlFrame) -> Option<Method>;
    safe fn rb_vm_base_ptr(frame: ControlFrame) -> usize;
    unsafe fn rb_vm_ifunc_new(function: usize, data: usize, fewest: c_int, most: c_int) -> Iseq;
    unsafe fn rb_debug_inspector_frame_self_get(inspector: Inspector, index: i64) -> Value;
    unsafe fn rb_jump_tag(state: u32);
    unsafe fn rb_vm_throw(ec: Ec, frame: ControlFrame, state: u32, value: Value) -> Value;
    unsafe fn rb_vm_exec(ec: Ec) -> Value;
    unsafe fn rb_vm_pop_cfunc_frame();
    unsafe fn rb_full_cfunc_return(ec: Ec, result: Value);
    unsafe fn rb_threadptr_execute_interrupts(thread: usize, blocking: c_int) -> c_int;
    unsafe fn rb_vm_bh_to_procval(ec: Ec, handler: BlockHandler) -> Value;
    unsafe fn rb_vm_env_write(env: Env, index: c_int, value: Value);
    unsafe fn rb_vm_setclassvariable(iseq: Iseq, frame: ControlFrame, name: Id, value: Value, cache: usize);
    unsafe fn rb_struct_s_members(class: Class) -> Value;
    unsafe fn rb_integer_pack(integer: Value, words: *mut u64, count: usize, size: usize, nails: usize, flags: c_int) -> c_int;
    unsafe fn rb_obj_hide(object: Value) -> Value;
    unsafe fn rb_hash_dup(hash: Value) -> Value;
    unsafe fn rb_hash_bulk_insert(count: i64, items: *const Value, hash: Value);
    unsafe fn rb_ivar_set(object: Value, name: Id, value: Value) -> Value;
    unsafe fn rb_ivar_get(object: Value, name: Id) -> Value;
    unsafe fn rb_attr_get(object: Value, name: Id) -> Value;
    unsafe fn rb_ary_concat(array: Value, other: Value) -> Value;
    unsafe fn rb_hash_aref(hash: Value, key: Value) -> Value;
    unsafe fn rb_str_cmp(a: Value, b: Value) -> c_int;
    unsafe fn rb_cmpint(order: Value, a: Value, b: Value) -> c_int;
    unsafe fn rb_obj_alloc(class: Value) -> Value;
    safe fn rb_backref_get() -> Value;
    unsafe fn rb_backref_set(last_match: Value);
    unsafe fn rb_yield(value: Value) -> Value;
    unsafe fn rb_yield_values2(count: c_int, values: *const Value) -> Value;
    unsafe fn rb_vm_call0(ec: Ec, receiver: Value, name: Id, count: c_int, arguments: *const Value, method: Method, keywords: c_int) -> Value;
    unsafe fn rb_vm_sendforward(ec: Ec, frame: ControlFrame, call: CallData, block: Option<Iseq>) -> Value;
    unsafe fn rb_vm_invokesuper(ec: Ec, frame: ControlFrame, call: CallData, block: Option<Iseq>) -> Value;
    unsafe fn rb_vm_invokesuperforward(ec: Ec, frame: ControlFrame, call: CallData, block: Option<Iseq>) -> Value;
    unsafe fn rb_vm_send(ec: Ec, frame: ControlFrame, call: CallData, block: Option<Iseq>) -> Value;
    unsafe fn rb_vm_invokeblock(ec: Ec, frame: ControlFrame, call: CallData) -> Value;
}

#[inline(always)]
pub(crate) fn read_global<T: Copy>(symbol: &Symbol) -> T {
    // SAFETY: each caller names a global of type `T`.
    unsafe { (symbol.bound_address() as *const T).read() }
}

/// Reads a C string that the VM owns.
///
/// # Safety
/// `text` must be null or NUL-terminated.
pub(crate) unsafe fn c_text(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if text.is_null() { "?".into() } else { unsafe { std::ffi::CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

pub(crate) fn page_size() -> usize {
    // SAFETY: it only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

pub(crate) fn is_mapped(range: &std::ops::Range<usize>) -> bool {
    let start = range.start & !(page_size() - 1);
    // SAFETY: it does nothing to private memory.
    let failed = unsafe { libc::msync(start as *mut _, range.end - start, libc::MS_ASYNC) } != 0;
    !failed || std::io::Error::last_os_error().raw_os_error() != Some(libc::ENOMEM)
}
