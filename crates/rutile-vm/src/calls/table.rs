//! What a name finds in a class, for the lookups that are made at run time.
//!
//! Each class has a row of slots, which lead to targets. All the classes that find one method share its target. So the
//! table is small, and ending a target ends every answer that leads to it.
//!
//! An answer is also in the VM's cache for its class, which keeps the method alive and has the VM report a change. The
//! collector does not see the table, so a minor collection ends the answers about young classes, and a major one all.

use std::cell::UnsafeCell;
use std::ops::Deref;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::METHOD_HOOKS;
use super::rows::{ClassRows, MOST_NUMBERS, RowEntry};
use super::target::Target;
use crate::collector::{Heap, memo_byte_limit};
use crate::handles::{Class, Id, Method};
use crate::state::is_multi_ractor;

/// Ended targets are given up once there are this many, and more than of the others.
const WASTE_LIMIT: usize = 512;
/// The table may have this many bytes of rows, and as many of targets, however little memory Rutile may use.
const LEAST_BYTES: usize = 16 << 10;

struct TargetTable {
    rows: ClassRows,
    /// The classes that were young when they got a row.
    young: Vec<Class>,
    targets: Vec<Target>,
    /// The number of each method's target. That of a method that has been freed is in no slot.
    numbers: FxHashMap<Method, u32>,
    /// Ractors could race for it.
    is_closed: bool,
}

struct SharedTargets(UnsafeCell<TargetTable>);

// SAFETY: only threads that hold the VM's lock use the table, and nothing writes to it once there are Ractors.
unsafe impl Sync for SharedTargets {}

static TABLE: SharedTargets = SharedTargets(UnsafeCell::new(TargetTable::NEW));

#[inline(always)]
fn look<R>(read: impl FnOnce(&TargetTable) -> R) -> R {
    // SAFETY: as above. No caller's closure calls the VM, so no change begins meanwhile.
    read(unsafe { &*TABLE.0.get() })
}

fn change<R>(write: impl FnOnce(&mut TargetTable) -> R) -> Option<R> {
    let is_open = !look(|table| table.is_closed) && !is_multi_ractor();
    // SAFETY: as in `look`.
    is_open.then(|| write(unsafe { &mut *TABLE.0.get() }))
}

impl TargetTable {
    const NEW: Self = Self {
        rows: ClassRows::NEW,
        young: Vec::new(),
        targets: Vec::new(),
        numbers: FxHashMap::with_hasher(FxBuildHasher),
        is_closed: false,
    };

    #[inline(always)]
    fn get(&self, class: Class, name: Id) -> Option<Resolved> {
        let is_it =
            |entry: &RowEntry| self.targets.get(entry.number).is_some_and(|it| u64::from(it.name) == name.bits());
        // The target is copied last and whole. A copy of its parts would stall the loads that follow.
        let entry = self.rows.find(class.address(), name.bits() as u32, |entry| Some(entry).filter(is_it))?;
        Some(Resolved { target: self.targets[entry.number], entry })
    }

    fn insert(&mut self, class: Class, found: Method, target: Target) {
        let (count, limit) = (self.targets.len(), memo_byte_limit().max(LEAST_BYTES));
        let is_wasteful = count - self.numbers.len() > self.numbers.len().max(WASTE_LIMIT);
        if is_wasteful || count >= MOST_NUMBERS.min(limit / size_of::<Target>()) || self.rows.bytes() > limit {
            self.clear();
        }
        let number = *self.numbers.entry(found).or_insert(self.targets.len() as u32) as usize;
        match self.targets.get_mut(number) {
            Some(old) => *old = target,
            None => self.targets.push(target),
        }
        let is_new = self.rows.insert(class.address(), number, |number| self.targets[number].name);
        self.young.extend((is_new && !class.value().is_old()).then_some(class));
    }

    fn clear(&mut self) {
        *self = Self::NEW;
    }

    fn forget_young(&mut self) {
        self.young.drain(..).for_each(|class| self.rows.remove(class.address()));
    }
}

/// A copy of a target, which holds until Ruby code runs.
#[derive(Clone, Copy)]
pub struct Resolved {
    pub(crate) target: Target,
    entry: RowEntry,
}

impl Deref for Resolved {
    type Target = Target;

    #[inline(always)]
    fn deref(&self) -> &Target {
        &self.target
    }
}

impl Resolved {
    /// What is known without asking the VM.
    #[inline(always)]
    pub fn known(class: Class, name: Id) -> Option<Self> {
        let known = look(|table| table.get(class, name));
        debug_assert!(known.and_then(|it| it.found()).is_none_or(|found| found == Method::find(class, name)));
        known
    }

    /// What `name` finds in `class`, unless Ractors are in use. It may collect garbage.
    #[inline(always)]
    pub fn recall(class: Class, name: Id) -> Option<Self> {
        loop {
            if let Some(known) = Self::known(class, name) {
                return Some(known);
            }
            Self::learn(class, name)?;
        }
    }

    #[cold]
    #[inline(never)]
    fn learn(class: Class, name: Id) -> Option<()> {
        // The VM reports no change to what a module finds.
        let is_module = class.value().is(crate::abi::BuiltinType::MODULE);
        change(|_| ()).filter(|()| !is_module)?;
        let found = Some(Method::find(class, name)).filter(|found| found.name() == name)?;
        let target = Target::describe(found, name.bits().try_into().ok()?);
        change(|table| table.insert(class, found, target))
    }

    /// Three bits that belong to the class and the name, for whoever calls it. They may be cleared at any time.
    #[inline(always)]
    pub(crate) fn marks(&self) -> u8 {
        self.entry.marks
    }

    pub(crate) fn add_marks(class: Class, name: Id, marks: u8) {
        change(|table| table.get(class, name).map(|known| table.rows.add_marks(known.entry, marks)));
    }

    /// Keeps what has been learned about calling it, unless a collection has ended its target.
    pub(crate) fn store(&self) {
        let is_same = |old: &&mut Target| old.name == self.name && old.method == self.method;
        change(|table| table.targets.get_mut(self.entry.number).filter(is_same).map(|old| *old = self.target));
    }
}

/// For the VM's report that a lookup which found this entry has changed its answer.
pub fn forget_method(found: Method) {
    change(|table| table.numbers.remove(&found).map(|number| table.targets[number as usize].name = 0));
    if METHOD_HOOKS.contains(found.name()) {
        change(|table| table.rows.clear_marks());
    }
}

/// Ends the answers that this collection may spoil. Call it whenever the collector marks or moves objects.
pub fn forget_targets() {
    change(if Heap::is_in_minor_collection() { TargetTable::forget_young } else { TargetTable::clear });
}

/// For when a hook has been added, which may have had the VM reset its call caches.
pub fn forget_all_targets() {
    change(TargetTable::clear);
}

/// For when native code is given back.
pub fn forget_code_of_targets() {
    change(|table| table.targets.iter_mut().for_each(|target| target.code = 0));
}

/// Ends all answers, and has no more kept. Call it before a second Ractor starts.
pub fn close_targets() {
    // While several Ractors could be reading it, it is closed or has no targets.
    if look(|table| !table.is_closed && (!is_multi_ractor() || !table.targets.is_empty())) {
        // SAFETY: as in `look`.
        unsafe { *TABLE.0.get() = TargetTable { is_closed: true, ..TargetTable::NEW } };
    }
}
