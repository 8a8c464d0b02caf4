//! What a program sees of YJIT once Rutile has its seat: its flags, and the primitives behind `RubyVM::YJIT`.

pub mod flags;
mod stats;

pub use stats::{reset_stats, runtime_stats, start};

use crate::engine;
use crate::observe::{exits, log, reports};
use vm::{Ec, Id, Value, sys};

fn array(items: impl IntoIterator<Item = Value>) -> Value {
    // SAFETY: a new Array takes any value.
    items.into_iter().fold(sys::rb_ary_new_capa(0), |array, item| unsafe { sys::rb_ary_push(array, item) })
}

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
    array(log::recent().iter().map(|(time, text)| array([sys::rb_float_new(*time), crate::attach::api::string(text)])))
}

/// The VM takes two flat lists. For each stack, they have its depth, its frames from the outermost or their lines, the
/// instruction, and the count.
pub extern "C" fn exit_locations() -> Value {
    let (mut words, mut lines) = (Vec::new(), Vec::new());
    for (exits::Stack { frames, opcode }, count) in exits::all() {
        let (depth, outermost_first) = (frames.len(), frames.iter().rev());
        words.push(depth as u64);
        words.extend(outermost_first.clone().map(|(frame, _)| frame.bits()).chain([opcode as u64, count]));
        lines.push(depth as i32);
        lines.extend(outermost_first.map(|&(_, line)| line).chain([0, count.try_into().unwrap_or(i32::MAX)]));
    }
    // SAFETY: the lists are as described and equally long, and `exits` keeps the frames alive and in place.
    unsafe { sys::rb_yjit_exit_locations_dict(words.as_ptr(), lines.as_ptr(), words.len() as i32) }
}

/// The position and the name of each instruction that has been compiled, in one list.
pub extern "C" fn compiled_instructions(_: Ec, _: Value, code: Value) -> Value {
    if code == Value::NIL {
        return code;
    }
    // SAFETY: the Ruby method passes nil or a `RubyVM::InstructionSequence`.
    let iseq = unsafe { sys::rb_iseqw_to_iseq(code) };
    let compiled: Vec<_> = engine::write(|engine| {
        let has_run = |pc| engine.units.get(iseq).is_some_and(|unit| unit.profile().borrow().has_run(pc));
        iseq.instructions().filter(|&(pc, _)| has_run(pc)).collect()
    });
    array(compiled.iter().flat_map(|(pc, decoded)| [Value::fixnum(pc.0.into()), Id::named(decoded.name).symbol()]))
}
