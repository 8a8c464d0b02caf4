//! The objects that code and profiles name. They are held weakly, and the code dies with them.
//!
//! Each block and region depends on its referents staying alive. Once the collector has finished marking, the code of
//! those that it did not reach is invalidated, and the rest are pinned, so that compaction leaves nothing to update.
//!
//! Code that is waiting for a call leaves at its next block or checkpoint, and uses no referent on the way. Code that is
//! allocating goes straight on, perhaps with a class whose last instance it has just dropped. So the innermost frame's
//! code holds its referents strongly, and so does the compiler while it works.
//!
//! The marks are read directly. The collector's own list of weak references aborts the process if it cannot grow.

use std::sync::LazyLock;

use atomic_refcell::AtomicRefCell;
use rustc_hash::FxHashMap;

use super::{is_busy, read, write_while_stopped};
use crate::lower::Dependency;
use vm::sys::{self, detoured};
use vm::{Core, Heap, Marker, Value};

/// How many collections had freed a referent by some moment. An address that is used again is told apart by it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Era(u32);

#[derive(Default)]
struct Referents {
    era: Era,
    /// With the era in which each was first named.
    all: FxHashMap<Value, Era>,
    /// The referents that a minor collection can free.
    young: Vec<Value>,
}

static REFERENTS: LazyLock<AtomicRefCell<Referents>> = LazyLock::new(AtomicRefCell::default);

/// Unless we learn when marking has finished and what it reached, each ISEQ holds its referents strongly.
pub fn are_weak() -> bool {
    detoured::gc_marks_finish.is_bound() && Heap::has_known_marks()
}

/// Whether the object could die or move. The VM pins its own classes, and these are the ones that code names most.
pub fn is_mortal(object: Value) -> bool {
    use Core::{Array, Hash, Object, Proc, Range, Regexp, String};
    object.is_heap() && [String, Array, Hash, Object, Proc, Range, Regexp].iter().all(|it| it.class().value() != object)
}

pub fn add(object: Value) {
    let Referents { era, all, young } = &mut *REFERENTS.borrow_mut();
    all.entry(object).or_insert_with(|| {
        young.extend((!object.is_old()).then_some(object));
        *era
    });
}

pub fn era() -> Era {
    REFERENTS.borrow().era
}

impl Era {
    /// Whether an address that code named in this era is still the same object's.
    pub fn has_kept(self, object: Value) -> bool {
        let referents = REFERENTS.borrow();
        self == referents.era || !is_mortal(object) || referents.all.get(&object).is_some_and(|&named| named <= self)
    }
}

/// For when there is no code any more. No collection may be under way.
pub fn start_over() {
    let referents = &mut *REFERENTS.borrow_mut();
    *referents = Referents { era: referents.era, ..Referents::default() };
}

impl Referents {
    fn at_risk(&self) -> impl Iterator<Item = Value> {
        let is_minor = Heap::is_in_minor_collection();
        let (young, all) = (is_minor.then_some(&self.young), (!is_minor).then(|| self.all.keys()));
        young.into_iter().flatten().chain(all.into_iter().flatten()).copied()
    }
}

pub fn mark(marker: &Marker) {
    // `ObjectSpace` visits the roots too.
    if !are_weak() || sys::rb_during_gc() == 0 {
        return;
    }
    if is_busy() {
        REFERENTS.borrow().at_risk().for_each(|object| marker.pin(object));
    } else {
        read(|engine| {
            vm::innermost_iseqs(|iseq| _ = engine.units.get(iseq).inspect(|unit| unit.mark_referents(marker)))
        });
    }
}

/// # Safety
/// The collector must have finished marking, and not begun to sweep.
pub unsafe fn sweep() {
    let dead: Vec<Dependency> = {
        let referents = &mut *REFERENTS.borrow_mut();
        // SAFETY: the caller's promise. There are referents only if the marks are known.
        let dead: Vec<_> = referents.at_risk().filter(|&object| !unsafe { Heap::is_marked(object) }).collect();
        let Referents { era, all, young } = referents;
        dead.iter().for_each(|object| _ = all.remove(object));
        era.0 += u32::from(!dead.is_empty());
        if Heap::is_in_minor_collection() {
            young.retain(|object| !object.is_old() && (dead.is_empty() || all.contains_key(object)));
        } else {
            // SAFETY: the caller's promise. Each is marked already, so this only pins it.
            let marker = unsafe { Marker::in_hook() };
            all.keys().for_each(|&object| marker.pin(object));
            *young = all.keys().copied().filter(|object| !object.is_old()).collect();
        }
        dead.into_iter().map(Dependency::on_life_of).collect()
    };
    if !dead.is_empty() {
        // Nothing has died if the compiler is at work.
        write_while_stopped(|engine| engine.end(dead));
    }
}
