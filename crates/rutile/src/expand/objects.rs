//! Objects on the heap: allocating them, their shapes, the storage of arrays, and the collector's barriers.

use super::routines::{Routines, packed};
use super::types::skip_unless_heap;
use backend::Emitter;
use backend::masm::Arithmetic::{Add, And, Or, ShiftRightUnsigned};
use backend::masm::Condition::{Equal, NotEqual};
use backend::masm::Register::{T0, T1};
use backend::masm::{MacroAssembler, Masm, Register};
use ir::Width::{Half, Word};
use ir::{Safepoint, Type, Val};
use vm::abi::*;
use vm::{Blank, Heap, Shape};

/// Takes a slot off the free list, unless the collector has more to do than that.
pub fn new_object(
    emitter: &mut Emitter,
    routines: &Routines,
    heap: Option<Heap>,
    to: Register,
    blank: Blank,
    safepoint: Safepoint,
) {
    let routine = routines.allocate[usize::from(emitter.holds_doubles())];
    let ask_collector = move |masm: &mut Masm| {
        masm.mov_immediate(T0, blank.pack() as i64);
        masm.mov_immediate(T1, packed(safepoint));
        masm.call(routine);
        masm.mov(to, T0);
    };
    if let Some(heap) = heap {
        let (slow, list) = (emitter.slow_label(), heap.free_list(blank.size_class));
        emitter.masm.mov_immediate(T0, list as i64);
        let place = |masm: &mut Masm, address: usize| {
            i32::try_from(address.wrapping_sub(list) as i64).map(|distance| T0.at(distance)).unwrap_or_else(|_| {
                masm.mov_immediate(T1, address as i64);
                T1.at(0)
            })
        };
        let flags = place(&mut emitter.masm, heap.flags);
        emitter.masm.test(flags, (COLLECTOR_STRESSED | COLLECTOR_HOOKED | COLLECTOR_MARKING).into());
        emitter.masm.conclude_if(NotEqual, slow);
        emitter.masm.load(Word, to, T0.at(0));
        emitter.masm.compare_to_zero(to);
        emitter.masm.conclude_if(Equal, slow);
        emitter.masm.load(Word, T1, to.at(FREE_SLOT_NEXT));
        emitter.masm.store(Word, T0.at(0), T1);
        let count = place(&mut emitter.masm, heap.count(blank.size_class));
        emitter.masm.compute_immediate(Add, Word, count, 1);
        emitter.masm.prefetch(to.at(Heap::lookahead(blank.size_class)));
        emitter.slow_path(slow, ask_collector);
    } else {
        ask_collector(&mut emitter.masm);
    }
    for (offset, word) in [(OBJECT_FLAGS.offset, blank.header()), (OBJECT_CLASS.offset, blank.class.address() as u64)] {
        emitter.masm.store_wide_immediate(to.at(offset), word as i64, T0);
    }
}

pub fn reshape(emitter: &mut Emitter, object: Val, shape: Shape) {
    let object = emitter.register(object, T0);
    emitter.masm.store_immediate(Half, object.at(OBJECT_SHAPE.offset), shape.in_header() as i32);
    if shape.is_frozen() {
        emitter.masm.compute_immediate(Or, Half, object.at(OBJECT_FLAGS.offset), FROZEN as i32);
    }
}

pub fn array_length(emitter: &mut Emitter, to: Register, array: Val) {
    let array = emitter.register(array, T0);
    emitter.masm.load(Half, to, array.at(OBJECT_FLAGS.offset));
    emitter.masm.compute_immediate(ShiftRightUnsigned, Word, to, ARRAY_EMBEDDED_LENGTH_SHIFT as i32);
    emitter.masm.compute_immediate(And, Half, to, ARRAY_EMBEDDED_LENGTH_MASK as i32);
    emitter.masm.test(array.at(OBJECT_FLAGS.offset), ARRAY_EMBEDDED.into());
    emitter.masm.mov_if(Equal, to, array.at(ARRAY_HEAP_LENGTH.offset));
}

pub fn array_items(emitter: &mut Emitter, to: Register, array: Val) {
    let array = emitter.register(array, T0);
    emitter.masm.address_of(to, array.at(ARRAY_EMBEDDED_ITEMS.offset));
    emitter.masm.test(array.at(OBJECT_FLAGS.offset), ARRAY_EMBEDDED.into());
    emitter.masm.mov_if(Equal, to, array.at(ARRAY_HEAP_ITEMS.offset));
}

pub fn array_room(emitter: &mut Emitter, heap: Option<Heap>, to: Register, array: Val) {
    let ([embedded, done], array) = ([(); 2].map(|()| emitter.masm.near_label()), emitter.register(array, T0));
    let masm = &mut emitter.masm;
    masm.test(array.at(OBJECT_FLAGS.offset), ARRAY_EMBEDDED.into());
    masm.conclude_if(NotEqual, embedded);
    masm.mov_immediate(to, 0);
    masm.test(array.at(OBJECT_FLAGS.offset), ARRAY_SHARED.into());
    masm.mov_if(Equal, to, array.at(ARRAY_HEAP_CAPACITY.offset));
    masm.jump(done);

    masm.bind(embedded);
    if heap.is_some() {
        masm.mov(to, array);
        masm.compute_immediate(And, Word, to, -(HEAP_PAGE_SIZE as i32));
        masm.load(Word, to, to.at(0));
        masm.load(Half, to, to.at(HEAP_PAGE_SLOT_SIZE as i32));
        masm.compute_immediate(And, Half, to, u16::MAX.into());
    } else {
        masm.mov_immediate(to, SLOT_SIZE as i64);
    }
    masm.address_of(to, to.at(-ARRAY_EMBEDDED_ITEMS.offset));
    masm.compute_immediate(ShiftRightUnsigned, Word, to, WORD.ilog2() as i32);
    masm.bind(done);
}

pub fn lengthen(emitter: &mut Emitter, array: Val, by: i32) {
    let ([embedded, done], array) = ([(); 2].map(|()| emitter.masm.near_label()), emitter.register(array, T0));
    let masm = &mut emitter.masm;
    masm.test(array.at(OBJECT_FLAGS.offset), ARRAY_EMBEDDED.into());
    masm.conclude_if(NotEqual, embedded);
    masm.compute_immediate(Add, Word, array.at(ARRAY_HEAP_LENGTH.offset), by);
    masm.jump(done);
    masm.bind(embedded);
    masm.compute_immediate(Add, Half, array.at(OBJECT_FLAGS.offset), by << ARRAY_EMBEDDED_LENGTH_SHIFT);
    masm.bind(done);
}

pub fn prefetch_next_slots(emitter: &mut Emitter, object: Val, known: Type) {
    let (done, object) = (emitter.masm.near_label(), emitter.register(object, T0));
    skip_unless_heap(&mut emitter.masm, object, known, done);
    (1..=3).for_each(|line| emitter.masm.prefetch(object.at(-Masm::CACHE_LINE * line)));
    emitter.masm.bind(done);
}

pub fn write_barrier(emitter: &mut Emitter, routines: &Routines, parent: Val, child: Val, known: Type) {
    let (done, child) = (emitter.masm.near_label(), emitter.register(child, T1));
    skip_unless_heap(&mut emitter.masm, child, known, done);
    emitter.copy(T0, parent);
    emitter.masm.mov(T1, child);
    emitter.masm.call(routines.write_barrier[usize::from(emitter.holds_doubles())]);
    emitter.masm.bind(done);
}

pub fn env_barrier(emitter: &mut Emitter, routines: &Routines, env: Val) {
    let (done, env) = (emitter.masm.near_label(), emitter.register(env, T0));
    emitter.masm.test(env.at(ENV_FLAGS.offset), ENV_NEEDS_BARRIER as i64);
    emitter.masm.conclude_if(Equal, done);
    emitter.masm.mov(T0, env);
    emitter.masm.call(routines.remember_env[usize::from(emitter.holds_doubles())]);
    emitter.masm.bind(done);
}
