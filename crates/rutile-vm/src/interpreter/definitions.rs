//! `def`, `class`, `module` and assignment to constants and class variables, for which the VM exports no helper.

use std::ffi::CStr;

use crate::abi::*;
use crate::frames::FrameStart;
use crate::handles::{ControlFrame, Ec, Id, Iseq, LexicalScope, Value};
use crate::{sys, version};

/// `putspecialobject`, for the class that `alias` and `undef` change or for the one that constants are defined in.
pub unsafe extern "C" fn class_of_scope(kind: u32) -> Value {
    let scope = LexicalScope::current();
    let scope = if kind == SPECIAL_OUTER_OF_CONSTANTS { scope.for_constants() } else { Some(scope) };
    // SAFETY: nothing is owned.
    scope.map_or(Value::UNDEF, |scope| unsafe { scope.class_for_definition() })
}

/// `object` is `UNDEF` for a plain `def`.
pub unsafe extern "C" fn define_method(frame: ControlFrame, object: Value, name: Id, body: Iseq) {
    let scope = LexicalScope::current();
    // SAFETY: each class has been checked, or comes from the VM.
    unsafe {
        if object != Value::UNDEF {
            return sys::rb_add_method_iseq(sys::rb_singleton_class(object), name, body, scope, VISIBILITY_PUBLIC);
        }
        let class = scope.class_for_definition();
        if class == Value::NIL {
            crate::raise_type_error(c"no class/module to add method", [class; 4]);
        }
        sys::rb_add_method_iseq(class, name, body, scope, scope.default_visibility(frame.env()).0);
        if let Some(class) = class.as_module().filter(|_| name == Id::named("initialize")) {
            class.size_for(body);
        }
        if scope.default_visibility(frame.env()).1 {
            sys::rb_add_method_iseq(sys::rb_singleton_class(class), name, body, scope, VISIBILITY_PUBLIC);
        }
    }
}

/// Finds or makes the class, and pushes the frame of its body in place of the two operands.
pub unsafe extern "C" fn start_class_body(ec: Ec, frame: ControlFrame, name: Id, body: Iseq, flags: u32) -> Value {
    // SAFETY: the instruction has those operands, and a class body takes no arguments.
    unsafe {
        let (outer, superclass) = (frame.peek(1), frame.peek(0));
        let class = match flags & DEFINE_KIND {
            DEFINE_SINGLETON_CLASS => sys::rb_singleton_class(outer),
            DEFINE_MODULE => open_module(outer, name, flags),
            _ => open_class(outer, name, flags, superclass),
        };
        let (owner, special) = (LexicalScope::current().nested(class).value(), version::class_body_special(frame));
        frame.set_sp(frame.sp().sub(2));
        if !ec.push_frame(FrameStart { iseq: body, receiver: class, owner, special, flags: FRAME_CLASS | ENV_LOCAL }, 0)
        {
            crate::raise_stack_overflow();
        }
    }
    Value::UNDEF
}

unsafe fn open_class(outer: Value, name: Id, flags: u32, superclass: Value) -> Value {
    let superclass = (flags & DEFINE_HAS_SUPERCLASS != 0).then_some(superclass);
    // SAFETY: each value's type is checked before the call that needs it.
    unsafe {
        if let Some(other) = superclass.filter(|superclass| !superclass.is(BuiltinType::CLASS)) {
            let format = c"superclass must be an instance of Class (given an instance of %li\x0b)";
            crate::raise_type_error(format, [other.real_class().value(); 4]);
        }
        check_namespace(outer);
        sys::rb_autoload_load(outer, name);
        if let Some(class) = existing(outer, name, flags, BuiltinType::CLASS) {
            let actual =
                class.as_module().and_then(sys::rb_class_get_superclass).map_or(Value::FALSE, sys::rb_class_real);
            if superclass.is_some_and(|superclass| superclass != actual) {
                crate::raise_type_error(c"superclass mismatch for class %li\x0b", [sys::rb_id2str(name); 4]);
            }
            return class;
        }
        let superclass = superclass.unwrap_or(Core::Object.class().value());
        let class = declare(outer, name, sys::rb_define_class_id(name, superclass));
        sys::rb_define_alloc_func(class, sys::rb_get_alloc_func(class));
        sys::rb_class_inherited(superclass, class);
        class
    }
}

unsafe fn open_module(outer: Value, name: Id, flags: u32) -> Value {
    // SAFETY: the namespace is checked first.
    unsafe {
        check_namespace(outer);
        existing(outer, name, flags, BuiltinType::MODULE).unwrap_or_else(|| declare(outer, name, sys::rb_module_new()))
    }
}

/// Raises if the constant is defined as something else than `wanted`.
unsafe fn existing(outer: Value, name: Id, flags: u32, wanted: BuiltinType) -> Option<Value> {
    const ERRORS: [[&CStr; 2]; 2] = [
        [
            c"%li\x0b is not a class",
            c"%li\x0b is not a class\n%li\x0b:%li\x0b: previous definition of %li\x0b was here",
        ],
        [
            c"%li\x0b is not a module",
            c"%li\x0b is not a module\n%li\x0b:%li\x0b: previous definition of %li\x0b was here",
        ],
    ];
    // SAFETY: `outer` is a namespace, and each format takes at most the four values.
    unsafe {
        if sys::rb_const_defined_at(outer, name) == 0 {
            return None;
        }
        let found = if flags & DEFINE_SCOPED != 0 {
            sys::rb_public_const_get_at(outer, name)
        } else {
            sys::rb_const_get_at(outer, name)
        };
        // The VM takes `false` for no constant.
        if !found.is(wanted) && found != Value::FALSE {
            let (text, location) = (sys::rb_id2str(name), sys::rb_const_source_location_at(outer, name));
            let [file, line] =
                [0, 1].map(|index| location.as_array().and_then(|it| it.get(index)).unwrap_or(Value::NIL));
            let format = ERRORS[usize::from(wanted == BuiltinType::MODULE)][usize::from(location != Value::NIL)];
            crate::raise_type_error(format, [text, file, line, text]);
        }
        (found != Value::FALSE).then_some(found)
    }
}

unsafe fn declare(outer: Value, name: Id, module: Value) -> Value {
    // SAFETY: both are classes or modules.
    unsafe {
        sys::rb_set_class_path_string(module, outer, sys::rb_id2str(name));
        sys::rb_const_set(outer, name, module);
    }
    module
}

unsafe fn check_namespace(value: Value) {
    if value.as_module().is_none() {
        // SAFETY: the format takes one value.
        unsafe { crate::raise_type_error(c"%+li\x0b is not a class/module", [value; 4]) };
    }
}

unsafe fn warn_in_refinement(frame: ControlFrame) {
    if frame.receiver().is_refinement() {
        // SAFETY: the message has no directives.
        unsafe { crate::warn(c"not defined at the refinement, but at the outer class/module") };
    }
}

pub unsafe extern "C" fn set_constant(frame: ControlFrame, outer: Value, name: Id, value: Value) {
    // SAFETY: the namespace is checked first.
    unsafe {
        check_namespace(outer);
        warn_in_refinement(frame);
        sys::rb_const_set(outer, name, value);
    }
}

pub unsafe extern "C" fn set_class_variable(frame: ControlFrame, name: Id, value: Value, cache: usize) {
    // SAFETY: the cache is the instruction's.
    unsafe {
        warn_in_refinement(frame);
        sys::rb_vm_setclassvariable(frame.iseq(), frame, name, value, cache);
    }
}
