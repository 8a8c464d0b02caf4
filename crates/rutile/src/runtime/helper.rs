//! The functions that lowerings may call. Each states how many arguments it takes, its effect and its result's type.
//!
//! This file lists the VM's functions, and our own for instructions. An intrinsic's helper is beside its row.
#![allow(non_upper_case_globals)]

use std::marker::PhantomData;

use super::{claims, definitions, dispatch, instructions, iterators, regexp_literals, shortcut};
use ir::{Callee, Effect, Role, Type};
use vm::sys::Symbol;
use vm::{Core, Value};

/// A function of `N` arguments, which are Ruby values and words unless `Argument` is `f64`.
#[derive(Clone, Copy)]
pub struct Helper<const N: usize, Argument = Value> {
    name: &'static str,
    address: fn() -> usize,
    effect: Effect,
    role: Role,
    result: Type,
    /// The result's exact class, if that is known.
    class: Option<Core>,
    argument: PhantomData<Argument>,
}

impl<const N: usize, Argument: Copy> Helper<N, Argument> {
    /// Only the macros here call this, having checked the function's signature where Rust knows it.
    pub const fn declared(
        name: &'static str,
        address: fn() -> usize,
        effect: Effect,
        result: Type,
        class: Option<Core>,
    ) -> Self {
        Self { name, address, effect, role: Role::Opaque, result, class, argument: PhantomData }
    }

    /// Tells the passes more than the effect does.
    pub const fn in_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    pub fn callee(self) -> Callee {
        Callee { name: self.name, address: (self.address)(), effect: self.effect, role: self.role }
    }

    pub fn result(self) -> Type {
        self.result.with_class(self.class.map(|core| core.class().into()))
    }

    /// Lowers the effect, for a caller that has ruled out the cases in which it does more than read.
    pub fn that_only_reads(self) -> Self {
        Self { effect: Effect::None, ..self }
    }

    /// Lowers the effect, for a caller that has ruled out the arguments for which it makes objects, calls Ruby, or
    /// raises anything but a NoMemoryError.
    pub fn that_cannot_raise(self) -> Self {
        Self { effect: self.effect.min(Effect::Grows), ..self }
    }
}

impl<const N: usize> Helper<N> {
    /// The same helper, for a table that holds helpers of several arities.
    pub const fn of_any_arity(self) -> AnyHelper {
        let Self { name, address, effect, role, result, class, argument } = self;
        AnyHelper { arity: N, helper: Helper { name, address, effect, role, result, class, argument } }
    }

    /// Calls the helper now, as generated code would.
    ///
    /// # Safety
    /// As for `AnyHelper::invoke`.
    #[inline(always)]
    pub unsafe fn invoke(self, arguments: [Value; N]) -> Value {
        // SAFETY: the caller's promise.
        unsafe { self.of_any_arity().invoke(&arguments) }
    }
}

/// A helper that carries its arity as a value.
#[derive(Clone, Copy)]
pub struct AnyHelper {
    arity: usize,
    helper: Helper<0>,
}

impl AnyHelper {
    /// What to call with that many arguments, and the type of its result.
    pub fn for_call(self, arguments: usize) -> (Callee, Type) {
        assert_eq!(arguments, self.arity, "{} is given the wrong number of arguments", self.helper.name);
        (self.helper.callee(), self.helper.result())
    }

    /// Calls the helper now, with as many of the arguments as it takes.
    ///
    /// # Safety
    /// The helper must take one to four Ruby values and return one, and these must suit it. It may raise.
    #[inline(always)]
    pub unsafe fn invoke(self, arguments: &[Value]) -> Value {
        use std::mem::transmute;
        type V = Value;
        let address = (self.helper.address)();
        // SAFETY: the caller's promise, and the arity is the function's.
        unsafe {
            match arguments[..self.arity] {
                [a] => transmute::<usize, extern "C" fn(V) -> V>(address)(a),
                [a, b] => transmute::<usize, extern "C" fn(V, V) -> V>(address)(a, b),
                [a, b, c] => transmute::<usize, extern "C" fn(V, V, V) -> V>(address)(a, b, c),
                [a, b, c, d] => transmute::<usize, extern "C" fn(V, V, V, V) -> V>(address)(a, b, c, d),
                _ => unreachable!("{} takes too many arguments", self.helper.name),
            }
        }
    }
}

/// The Rust type of a function with that arity, whose result has that type in the IR.
macro_rules! signature {
    ($arity:tt -> NOTHING) => { $crate::runtime::helper::signature!($arity, _, ()) };
    ($arity:tt -> WORD) => { $crate::runtime::helper::signature!($arity, _, usize) };
    ($arity:tt -> DOUBLE) => { $crate::runtime::helper::signature!($arity, f64, f64) };
    ($arity:tt -> $value:ident) => { $crate::runtime::helper::signature!($arity, _, vm::Value) };
    (0, $a:ty, $result:ty) => { unsafe extern "C" fn() -> $result };
    (1, $a:ty, $result:ty) => { unsafe extern "C" fn($a) -> $result };
    (2, $a:ty, $result:ty) => { unsafe extern "C" fn($a, $a) -> $result };
    (3, $a:ty, $result:ty) => { unsafe extern "C" fn($a, $a, $a) -> $result };
    (4, $a:ty, $result:ty) => { unsafe extern "C" fn($a, $a, $a, $a) -> $result };
    (5, $a:ty, $result:ty) => { unsafe extern "C" fn($a, $a, $a, $a, $a) -> $result };
    (6, $a:ty, $result:ty) => { unsafe extern "C" fn($a, $a, $a, $a, $a, $a) -> $result };
}

/// What a helper with a result of that type takes.
macro_rules! argument {
    (DOUBLE) => {
        f64
    };
    ($other:ident) => {
        vm::Value
    };
}

/// Makes a `Helper` of a Rust function: `helper!(function/arity, effect, result)`. It fails to compile unless the
/// function is `extern "C"`, takes that many arguments, and returns what `result` says.
macro_rules! helper {
    ($name:ident / $arity:tt, $effect:ident, $result:ident $(= $class:ident)?) => {
        $crate::runtime::helper::Helper::<$arity, $crate::runtime::helper::argument!($result)>::declared(
            stringify!($name),
            || {
                let function: $crate::runtime::helper::signature!($arity -> $result) = $name;
                function as usize
            },
            ir::Effect::$effect,
            ir::Type::$result,
            [$(Some(vm::Core::$class),)? None][0],
        )
    };
}

pub(crate) use {argument, helper, signature};

/// These are found by name when attaching, so their signatures are as declared here.
macro_rules! vm_helpers {
    ($($name:ident / $arity:tt $effect:ident $result:ident $(= $class:ident)? $(, $role:ident)?;)*) => {
        mod symbol {
            $(pub static $name: super::Symbol = super::Symbol::named(stringify!($name));)*
        }

        pub static SYMBOLS: &[&Symbol] = &[$(&symbol::$name,)*];

        $(pub const $name: Helper<$arity, argument!($result)> = Helper::declared(
            stringify!($name),
            || symbol::$name.address(),
            Effect::$effect,
            Type::$result,
            [$(Some(Core::$class),)? None][0],
        )$(.in_role(Role::$role))?;)*
    };
}

macro_rules! own_helpers {
    ($($module:ident :: $name:ident / $arity:tt $effect:ident $result:ident $(= $class:ident)? $(, $role:ident)?;)*) => {
        $(pub const $name: Helper<$arity, argument!($result)> = {
            use $module::$name;
            helper!($name / $arity, $effect, $result $(= $class)?)$(.in_role(Role::$role))?
        };)*
    };
}

// A `WORD` from a function that returns a C `bool` means something only in its low byte.
vm_helpers! {
    rb_ary_aref1/2 RunsRuby ANY;
    rb_ary_cat/3 Grows NOTHING;
    rb_ary_entry/2 None ANY;
    rb_ary_new_capa/1 Allocates ARRAY = Array, Spares;
    rb_ary_plus/2 RunsRuby ANY;
    rb_ary_pop/1 Grows ANY;
    rb_ary_push/2 RunsRuby ARRAY;
    rb_ary_resurrect/1 Allocates ARRAY = Array;
    rb_ary_shift/1 Allocates ANY;
    rb_assoc_new/2 Allocates ARRAY = Array, Spares;
    rb_ec_ary_new_from_values/3 Allocates ARRAY = Array, Spares;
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
    rb_hash_new/0 Allocates HASH = Hash, Spares;
    rb_hash_new_with_size/1 Allocates HASH = Hash, Spares;
    rb_hash_resurrect/1 Allocates HASH = Hash, Spares;

    rb_obj_encoding/1 None OTHER_HEAP;
    rb_obj_as_string_result/2 Allocates STRING;
    rb_str_buf_append/2 RunsRuby STRING;
    rb_str_concat/2 RunsRuby STRING;
    rb_str_resurrect/1 Allocates STRING = String;
    rb_str_succ/1 RunsRuby STRING;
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
    rb_ull2inum/1 Allocates ANY;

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
    rb_vm_setinstancevariable/5 RunsRuby NOTHING;

    rb_thread_current/0 None OTHER_HEAP;
    rb_thread_local_aref/2 None ANY;
    rb_gvar_get/1 RunsRuby ANY;
    rb_gvar_set/2 RunsRuby NOTHING;
    rb_vm_check_match/4 RunsRuby ANY;
    rb_vm_defined/5 RunsRuby WORD;
    rb_vm_get_ev_const/4 RunsRuby ANY;
    rb_vm_getclassvariable/4 RunsRuby ANY;
    rb_vm_ic_hit_p/2 None WORD;
    rb_vm_opt_getconstant_path/3 RunsRuby ANY;

    rb_vm_send/4 RunsRuby ANY;
}

own_helpers! {
    dispatch::note_slow_call/3 Writes NOTHING;
    dispatch::is_marked_as_keywords/1 None BOOLEAN;
    dispatch::start_forward/4 RunsRuby ANY;
    dispatch::start_super/4 RunsRuby ANY;
    dispatch::start_super_forward/4 RunsRuby ANY;
    dispatch::start_send/4 RunsRuby ANY;
    dispatch::start_simple/4 RunsRuby ANY;
    dispatch::has_refinements/1 None BOOLEAN;
    dispatch::start_by_name/4 RunsRuby ANY;
    dispatch::start_to_string/3 RunsRuby ANY;
    dispatch::start_with_key/4 RunsRuby ANY;
    dispatch::start_yield/3 RunsRuby ANY;

    instructions::allocate_unless_overridden/2 RunsRuby BOOLEAN;
    instructions::block_param/4 RunsRuby ANY;
    instructions::call_builtin/4 RunsRuby ANY;
    instructions::case_offset/3 Allocates ANY;
    instructions::check_interrupts/1 RunsRuby NOTHING;
    instructions::copy_string/2 Allocates STRING = String, Spares;
    instructions::expand_array/3 RunsRuby NOTHING;
    instructions::get_field/2 RunsRuby ANY;
    instructions::get_special/2 None ANY;
    instructions::hash_of_plain_keys/2 Allocates ANY;
    instructions::intern/1 RunsRuby ANY;
    instructions::interpolate/2 RunsRuby STRING = String;
    instructions::interpolate_few/6 Allocates ANY, Spares;
    instructions::keyword_given/2 None BOOLEAN;
    instructions::low_bits/1 None WORD;
    instructions::push_keywords/2 Grows ARRAY;
    instructions::set_special/3 Allocates NOTHING;
    instructions::string_case_offset/3 None ANY;
    instructions::to_keywords/1 RunsRuby ANY;

    definitions::class_of_scope/1 RunsRuby ANY;
    definitions::define_method/4 RunsRuby NOTHING;
    definitions::set_class_variable/4 RunsRuby NOTHING;
    definitions::set_constant/4 RunsRuby NOTHING;
    definitions::start_class_body/5 RunsRuby ANY;

    iterators::end_construction/1 RunsRuby OTHER_HEAP;
    iterators::iterate/6 RunsRuby ANY;

    shortcut::start_operator/4 RunsRuby ANY;
    shortcut::start_test/4 RunsRuby ANY;

    instructions::last_match/0 Allocates ANY;
    regexp_literals::make_regexp/3 RunsRuby ANY;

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
