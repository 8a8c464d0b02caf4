//! The VM's functions and globals that the checks consult. They take plain words, since they are often given forgeries.

use crate::sys::Symbol;

macro_rules! declare {
    ($($name:ident)*) => {
        $(#[allow(non_upper_case_globals)] pub static $name: $crate::sys::Symbol = $crate::sys::Symbol::named(stringify!($name));)*
        pub static SYMBOLS: &[&$crate::sys::Symbol] = &[$(&$name),*];
    };
}

pub(super) use declare;

declare! {
    cont_memsize rb_FL_TEST_RAW rb_IMEMO_TYPE_P rb_METHOD_ENTRY_VISI rb_RB_TYPE_P rb_RSTRING_PTR rb_RSTRUCT_LEN
    rb_ary_new_from_values rb_ary_subseq rb_ascii8bit_encindex rb_cMatch rb_cRactor rb_callable_method_entry_or_negative
    rb_class_get_superclass rb_clear_method_cache rb_debug_inspector_open rb_ec_get_errinfo rb_ec_initialize_vm_stack
    rb_ec_set_raised rb_ec_stack_check rb_ec_str_resurrect rb_enc_get_index rb_enc_str_coderange rb_gc_disable_no_rest
    rb_gc_enable rb_gc_heap_sizes rb_gc_obj_slot_size rb_get_alloc_func rb_get_call_data_ci
    rb_get_cfp_ep rb_get_cfp_ep_level rb_get_cfp_iseq rb_get_cfp_pc rb_get_cfp_self rb_get_cfp_sp
    rb_get_cme_def_body_cfunc rb_get_cme_def_body_optimized_type rb_get_cme_def_type rb_get_def_iseq_ptr rb_get_ec_cfp
    rb_get_iseq_body_iseq_encoded rb_get_iseq_body_local_iseq rb_get_iseq_body_local_table_size
    rb_get_iseq_body_param_keyword rb_get_iseq_body_param_lead_num rb_get_iseq_body_param_opt_num
    rb_get_iseq_body_param_opt_table rb_get_iseq_body_param_size rb_get_iseq_body_parent_iseq rb_get_iseq_body_stack_max
    rb_get_iseq_body_type rb_get_iseq_flags_accepts_no_kwarg rb_get_iseq_flags_ambiguous_param0
    rb_get_iseq_flags_forwardable rb_get_iseq_flags_has_block rb_get_iseq_flags_has_kw rb_get_iseq_flags_has_kwrest
    rb_get_iseq_flags_has_lead rb_get_iseq_flags_has_opt rb_get_iseq_flags_has_post rb_get_iseq_flags_has_rest
    rb_get_mct_argc rb_get_mct_func rb_hash_lookup2 rb_hash_set_ifnone rb_hash_tbl_raw rb_int2inum rb_iseq_encoded_size
    rb_iseq_get_yjit_payload rb_ivar_set rb_jit_cont_each_iseq
    rb_jit_get_proc_ptr rb_jit_iseq_builtin_attrs rb_method_basic_definition_p rb_obj_alloc rb_obj_freeze
    rb_obj_shape_id rb_objspace_set_event_hook rb_proc_get_iseq rb_range_new rb_rational_raw rb_reg_options
    rb_reg_prepare_re rb_set_cfp_sp rb_st_memsize rb_str_capacity rb_str_cat
    rb_str_dup rb_str_intern rb_str_locktmp rb_str_new_static rb_str_unlocktmp rb_struct_aref rb_suppress_tracing
    rb_sym_to_proc rb_sym_to_s rb_thread_interrupted rb_tracearg_event_flag rb_tracepoint_disable rb_tracepoint_enable
    rb_tracepoint_new rb_usascii_encindex rb_utf8_encindex rb_utf8_str_new rb_vm_ci_argc rb_vm_ci_flag rb_vm_ci_mid
    rb_vm_defined rb_vm_env_write rb_vm_frame_block_handler rb_vm_frame_method_entry rb_vm_ifunc_new rb_vm_proc_local_ep
    rb_vm_send rb_vm_throw rb_vm_yield_with_cfunc rb_yjit_constcache_shareable rb_yjit_get_stats
    rb_postponed_job_preregister
    rb_hash_start rb_ident_hash_new rb_set_add rb_set_delete rb_set_lookup rb_set_new
    rb_concurrent_set_delete_by_identity rb_concurrent_set_find rb_concurrent_set_find_or_insert rb_concurrent_set_new
    OnigDefaultSyntax onig_free_body onig_new_without_alloc onig_region_free onig_region_resize
    onigenc_ascii_is_code_ctype onigenc_ascii_mbc_case_fold rb_enc_from_index rb_enc_reg_new rb_match_busy
    rb_reg_nth_match rb_reg_onig_match
    rb_yjit_set_exception_return ruby_stack_length
}

/// Of the result, only as many bits mean anything as the C function returns.
///
/// # Safety
/// The arguments must suit the function, and it must not raise.
pub unsafe fn call(function: &Symbol, arguments: &[usize]) -> usize {
    let [a, b, c, d, e] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    // SAFETY: the caller's promise. A C function ignores the registers that it takes nothing from.
    unsafe {
        std::mem::transmute::<usize, extern "C" fn(usize, usize, usize, usize, usize) -> usize>(function.address())(
            a, b, c, d, e,
        )
    }
}

/// Calls one of these with any `Word`s.
macro_rules! ask {
    ($function:ident($($argument:expr),*)) => {
        oracles::call(&oracles::$function, &[$(Word::word($argument)),*])
    };
}
pub(super) use ask;
