//! The functions that lowerings may call. Each states how many arguments it takes, its effect and its result's type.
#![allow(non_upper_case_globals)]

use super::{
    claims, definitions, dispatch, instructions, iterators, leaves, regexp_literals, regexps, shortcut, sinks,
};
use ir::{Callee, Effect, Type};
use vm::Core;
use vm::sys::Symbol;

/// A function of `N` arguments.
#[derive(Clone, Copy)]
pub struct Helper<const N: usize> {
    name: &'static str,
    address: fn() -> usize,
    effect: Effect,
    result: Type,
    /// The result's exact class, if that is known.
    class: Option<Core>,
}

impl<const N: usize> Helper<N> {
    pub fn callee(self) -> Callee {
        Callee { name: self.name, address: (self.address)(), effect: self.effect }
    }

    pub fn result(self) -> Type {
        self.result.with_class(self.class.map(|core| core.class().into()))
    }

    /// For a caller that has ruled out the cases in which it does more than read.
    pub fn that_only_reads(self) -> Self {
        Self { effect: Effect::None, ..self }
    }

    /// For a caller that has ruled out the arguments for which it makes objects, calls Ruby, or raises anything but a
    /// NoMemoryError.
    pub fn that_cannot_raise(self) -> Self {
        Self { effect: self.effect.min(Effect::Grows), ..self }
    }
}

macro_rules! helper {
    ($name:ident / $arity:literal $effect:ident $result:ident $(= $class:ident)?, $address:expr) => {
        pub const $name: Helper<$arity> = Helper {
            name: stringify!($name),
            address: || $address,
            effect: Effect::$effect,
            result: Type::$result,
            class: [$(Some(Core::$class),)? None][0],
        };
    };
}

macro_rules! vm_helpers {
    ($($name:ident / $arity:literal $effect:ident $result:ident $(= $class:ident)?;)*) => {
        mod symbol {
            $(pub static $name: super::Symbol = super::Symbol::named(stringify!($name));)*
        }

        pub static SYMBOLS: &[&Symbol] = &[$(&symbol::$name,)*];

        $(helper!($name / $arity $effect $result $(= $class)?, symbol::$name.address());)*
    };
}

macro_rules! own_helpers {
    ($($module:ident :: $name:ident / $arity:literal $effect:ident $result:ident $(= $class:ident)?;)*) => {
        $(helper!($name / $arity $effect $result $(= $class)?, $module::$name as *const () as usize);)*
    };
}

// A `WORD` from a function that returns a C `bool` means something only in its low byte.
vm_helpers! {
    rb_ary_aref1/2 RunsRuby ANY;
    rb_ary_cat/3 Grows NOTHING;
    rb_ary_entry/2 None ANY;
    rb_ary_new_capa/1 Allocates ARRAY = Array;
    rb_ary_plus/2 RunsRuby ANY;
    rb_ary_pop/1 Grows ANY;
    rb_ary_push/2 RunsRuby ARRAY;
    rb_ary_resurrect/1 Allocates ARRAY = Array;
    rb_ary_shift/1 Allocates ANY;
    rb_ec_ary_new_from_values/3 Allocates ARRAY = Array;
    rb_vm_concat_array/2 RunsRuby ARRAY;
    rb_vm_concat_to_array/2 RunsRuby ARRAY;
    rb_vm_splat_array/2 RunsRuby ARRAY;
    rb_vm_opt_duparray_include_p/3 RunsRuby ANY;
    rb_vm_opt_newarray_hash/3 RunsRuby ANY;
    rb_vm_opt_newarray_include_p/4 RunsRuby ANY;
    rb_vm_opt_newarray_max/3 RunsRuby ANY;
    rb_vm_opt_newarray_min/3 RunsRuby ANY;
    rb_vm_opt_newarray_pack_buffer/5 RunsRuby ANY;

    rb_hash_aref/2 RunsRuby ANY;
    rb_hash_aset/3 RunsRuby ANY;
    rb_hash_bulk_insert/3 RunsRuby NOTHING;
    rb_hash_new/0 Allocates HASH = Hash;
    rb_hash_new_with_size/1 Allocates HASH = Hash;
    rb_hash_resurrect/1 Allocates HASH = Hash;
    rb_hash_size_num/1 None WORD;

    rb_ec_str_resurrect/3 Allocates STRING = String;
    rb_fix_to_s/1 Allocates STRING = String;
    rb_fix2str/2 Allocates STRING = String;
    rb_obj_as_string_result/2 Allocates STRING;
    rb_str_buf_append/2 RunsRuby STRING;
    rb_str_concat/2 RunsRuby STRING;
    rb_str_equal/2 None BOOLEAN;
    rb_str_intern/1 RunsRuby ANY;
    rb_str_length/1 None FIXNUM;
    rb_str_succ/1 RunsRuby STRING;
    rb_sym_to_s/1 Allocates STRING = String;
    rb_sym2str/1 None STRING;
    rb_str_opt_plus/2 Allocates ANY;

    // These are only for two Floats, or for fixnums.
    rb_flo_div_flo/2 Allocates FLOAT;
    rb_float_minus/2 Allocates FLOAT;
    rb_float_mul/2 Allocates FLOAT;
    rb_float_plus/2 Allocates FLOAT;
    rb_int_minus/2 Allocates ANY;
    rb_int_mul/2 Allocates ANY;
    rb_int_plus/2 Allocates ANY;
    rb_int_succ/1 Allocates ANY;

    rb_backref_get/0 Allocates ANY;
    rb_reg_last_match/1 Allocates ANY;
    rb_reg_match_last/1 Allocates ANY;
    rb_reg_match_post/1 Allocates ANY;
    rb_reg_match_pre/1 Allocates ANY;
    rb_reg_nth_match/2 Allocates ANY;
    ruby_float_mod/2 None DOUBLE;
    rb_range_new/3 RunsRuby OTHER_HEAP;

    rb_ivar_defined/2 Allocates BOOLEAN;
    rb_ivar_set/3 RunsRuby NOTHING;
    rb_obj_alloc/1 RunsRuby ANY;
    rb_obj_is_kind_of/2 None BOOLEAN;
    rb_RB_TYPE_P/2 None WORD;
    rb_vm_getinstancevariable/4 RunsRuby ANY;
    rb_vm_setinstancevariable/5 RunsRuby NOTHING;

    rb_thread_current/0 None OTHER_HEAP;
    rb_gvar_get/1 RunsRuby ANY;
    rb_gvar_set/2 RunsRuby NOTHING;
    rb_vm_check_match/4 RunsRuby ANY;
    rb_vm_cref/0 None WORD;
    rb_vm_defined/5 RunsRuby WORD;
    rb_vm_get_ev_const/4 RunsRuby ANY;
    rb_vm_get_special_object/2 RunsRuby ANY;
    rb_vm_getclassvariable/4 RunsRuby ANY;
    rb_vm_ic_hit_p/2 None WORD;
    rb_vm_opt_getconstant_path/3 RunsRuby ANY;
    rb_vm_throw/4 RunsRuby ANY;

    rb_vm_invokesuper/4 RunsRuby ANY;
    rb_vm_invokesuperforward/4 RunsRuby ANY;
    rb_vm_send/4 RunsRuby ANY;
    rb_vm_sendforward/4 RunsRuby ANY;
}

own_helpers! {
    dispatch::note_slow_call/3 Writes NOTHING;
    dispatch::public_send/4 RunsRuby ANY;
    dispatch::start_operator/4 RunsRuby ANY;
    dispatch::start_named/4 RunsRuby ANY;
    dispatch::start_send/4 RunsRuby ANY;
    dispatch::start_to_string/3 RunsRuby ANY;
    dispatch::start_yield/3 RunsRuby ANY;

    instructions::allocate_unless_overridden/2 RunsRuby BOOLEAN;
    instructions::append_text/2 Grows NOTHING;
    instructions::block_param/4 RunsRuby ANY;
    instructions::call_builtin/4 RunsRuby ANY;
    instructions::case_offset/3 Allocates ANY;
    instructions::check_interrupts/1 RunsRuby NOTHING;
    instructions::expand_array/3 RunsRuby NOTHING;
    instructions::float_modulo/2 RunsRuby FLOAT;
    instructions::get_special/2 None ANY;
    instructions::interpolate/2 RunsRuby STRING = String;
    instructions::keyword_given/2 None BOOLEAN;
    instructions::push_keywords/2 Grows ARRAY;
    instructions::set_special/3 Allocates NOTHING;
    instructions::store_item/3 RunsRuby ANY;
    instructions::to_keywords/1 RunsRuby ANY;

    definitions::define_method/4 RunsRuby NOTHING;
    definitions::set_class_variable/4 RunsRuby NOTHING;
    definitions::set_constant/4 RunsRuby NOTHING;
    definitions::start_class_body/5 RunsRuby ANY;

    iterators::hash_each/2 RunsRuby ANY;
    iterators::hash_each_key/1 RunsRuby ANY;
    iterators::hash_each_value/1 RunsRuby ANY;
    iterators::iterate/6 RunsRuby ANY;
    sinks::concatenate/2 RunsRuby ARRAY;
    sinks::group/3 RunsRuby HASH;
    sinks::wins/4 RunsRuby BOOLEAN;

    leaves::fixnum_power/2 None ANY;
    leaves::array_has_truthy/1 None BOOLEAN;
    leaves::array_includes/2 None ANY;
    leaves::hash_fetch/4 None ANY;
    leaves::hash_get/3 None ANY;
    leaves::hash_has_key/3 None ANY;
    leaves::responds_to/3 Allocates ANY;
    leaves::string_can_append/2 None ANY;
    leaves::string_ends_with/2 None ANY;
    leaves::string_includes/2 None ANY;
    leaves::string_ord/1 None ANY;
    leaves::string_starts_with/2 None ANY;

    shortcut::start_test/4 RunsRuby ANY;

    regexp_literals::make_regexp/3 RunsRuby ANY;
    regexps::case_match/3 RunsRuby BOOLEAN;
    regexps::find_match/4 RunsRuby ANY;
    regexps::is_match/2 None ANY;
    regexps::match_regexp/2 RunsRuby ANY;
    regexps::match_string/2 RunsRuby ANY;
    regexps::mismatch/3 RunsRuby ANY;
    regexps::substitute/4 RunsRuby ANY;
    regexps::substitute_in_place/4 RunsRuby ANY;

    claims::after_leaf/2 Writes NOTHING;
    claims::before_leaf/1 Writes NOTHING;
    claims::check_type/3 Writes NOTHING;

    libm::atan/1 None DOUBLE;
    libm::atan2/2 None DOUBLE;
    libm::ceil/1 None DOUBLE;
    libm::cos/1 None DOUBLE;
    libm::exp/1 None DOUBLE;
    libm::hypot/2 None DOUBLE;
    libm::log/1 None DOUBLE;
    libm::log10/1 None DOUBLE;
    libm::log2/1 None DOUBLE;
    libm::pow/2 None DOUBLE;
    libm::round/1 None DOUBLE;
    libm::sin/1 None DOUBLE;
    libm::tan/1 None DOUBLE;
    libm::tanh/1 None DOUBLE;
}

/// The same functions that the VM calls.
mod libm {
    unsafe extern "C" {
        pub safe fn atan(x: f64) -> f64;
        pub safe fn atan2(x: f64, y: f64) -> f64;
        pub safe fn ceil(x: f64) -> f64;
        pub safe fn cos(x: f64) -> f64;
        pub safe fn exp(x: f64) -> f64;
        pub safe fn hypot(x: f64, y: f64) -> f64;
        pub safe fn log(x: f64) -> f64;
        pub safe fn log10(x: f64) -> f64;
        pub safe fn log2(x: f64) -> f64;
        pub safe fn pow(x: f64, y: f64) -> f64;
        pub safe fn round(x: f64) -> f64;
        pub safe fn sin(x: f64) -> f64;
        pub safe fn tan(x: f64) -> f64;
        pub safe fn tanh(x: f64) -> f64;
    }
}
