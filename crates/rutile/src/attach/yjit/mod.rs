//! What a program sees of YJIT once Rutile has its seat: its flags, and the primitives behind `RubyVM::YJIT`.

pub mod flags;
mod stats;

pub use stats::{reset_stats, runtime_stats, start};

use crate::engine;
use crate::observe::{exits, log, reports};
use vm::{Ec, Id, Iseq, Value};

pub extern "C" fn has_stats() -> Value {
    Value::boolean(reports().stats.is_some())
}

pub extern "C" fn has_log() -> Value {
    Value::boolean(reports().log.is_some())
}

pub extern "C" fn traces_exits() -> Value {
    Value::boolean(reports().trace_exits.is_some())
}

/// A primitive is called with its frame complete.
pub extern "C" fn collect_code() -> Value {
    engine::collect_code();
    Value::NIL
}

/// Pairs of a time and a message.
pub extern "C" fn log() -> Value {
    Value::array(
        log::recent().iter().map(|(time, text)| Value::array([Value::float(*time), crate::attach::api::string(text)])),
    )
}

pub extern "C" fn exit_locations() -> Value {
    vm::yjit::exit_locations(exits::all())
}

/// The position and the name of each instruction that has been compiled, in one list.
pub extern "C" fn compiled_instructions(_: Ec, _: Value, code: Value) -> Value {
    // SAFETY: the Ruby method passes nil or a `RubyVM::InstructionSequence`.
    let Some(iseq) = (unsafe { Iseq::wrapped_by(code) }) else { return Value::NIL };
    let compiled: Vec<_> = engine::write(|engine| {
        let has_run = |pc| engine.units.get(iseq).is_some_and(|unit| unit.profile().borrow().has_run(pc));
        iseq.instructions().filter(|&(pc, _)| has_run(pc)).collect()
    });
    Value::array(
        compiled.iter().flat_map(|(pc, decoded)| [Value::fixnum(pc.0.into()), Id::named(decoded.name).symbol()]),
    )
}
