//! What it takes to leave a region: the frames that were inlined, and the values that are not in memory.

use super::{Reason, Val};
use vm::abi::{ENV_LOCAL, FRAME_BMETHOD};
use vm::{Blank, Iseq, Opaque, Pc, Value};

/// One inlined call, or the region's own frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ActivationId(pub u16);

impl ActivationId {
    pub const ROOT: Self = Self(0);

    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// What stays the same of a frame while it runs.
#[derive(Clone, Copy, Debug)]
pub struct Activation {
    /// `None` for the C frame of an iterator.
    pub iseq: Option<Opaque<Iseq>>,
    /// Which copy of the ISEQ's profile describes it.
    pub copy: u16,
    /// The method entry, or `false` for a block.
    pub method: Opaque<Value>,
    pub flags: u32,
    pub special: Special,
    /// Where its operand stack starts, in slots from the root's.
    pub base: u16,
    pub caller: ActivationId,
    /// The caller's instruction, the one after it, and the depth of its stack meanwhile.
    pub call: Pc,
    pub resume: Pc,
    pub below: u16,
}

impl Activation {
    /// Whether the slot under its locals has its receiver, as a method's does.
    pub fn keeps_receiver_on_stack(&self) -> bool {
        let flags = u64::from(self.flags);
        self.iseq.is_some() && flags & (ENV_LOCAL | FRAME_BMETHOD) != 0
    }
}

/// A method's block handler, or a block's parent environment. Frames are named by depth, the root's being zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    NoBlock,
    /// This block, written in that frame.
    Literal(u8, Opaque<Iseq>),
    /// `&:name`.
    Symbol(Opaque<Value>),
    /// That frame's environment.
    Parent(u8),
    /// The environment of the block that the root was given. `Variable::Special` has it.
    Given,
    /// Whatever `Variable::Special` has.
    Unknown,
}

/// An environment that a region can find from its own frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Frame(u8),
    /// This many blocks out from the root.
    Outer(u8),
    /// This many blocks out from the parent of the block that the root was given.
    Given(u8),
}

/// Something that holds a value. Frames are named by depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    Receiver(u8),
    Special(u8),
    /// Counted from the bottom.
    Stack(u8, u16),
    /// Counted from the last local.
    Local(Scope, u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SnapshotId(pub(super) u32);

/// Where tier 1 is to go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    pub reason: Reason,
    /// The innermost frame, its pc and the depth of its stack.
    pub activation: ActivationId,
    pub pc: Pc,
    pub depth: u16,
    /// How many frames the VM has already, the root included.
    pub pushed: u8,
    /// A C method has just returned, so a `c_return` hook that it turned on is still to be called.
    pub after_c_method: bool,
}

/// `V` names values: by SSA name in the IR, by location once there is code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot<V> {
    pub point: Point,
    /// The variables whose values memory lacks. The other locals of a frame that is not pushed are nil.
    pub values: Vec<(Variable, Kept<V>)>,
    pub objects: Vec<Rebuilt<V>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kept<V> {
    Value(V),
    /// An object to be made, by its index among the snapshot's objects.
    Rebuilt(u16),
}

/// No value has these bits.
pub const UNMADE: i64 = 0x34;

/// An object that the region did without.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rebuilt<V> {
    Float(V),
    /// The second value, unless that is `undef`. Then the first, a double.
    Either(V, V),
    /// An object's header, and the words that follow it. It is made unless `existing` is something other than `UNMADE`.
    Object {
        blank: Box<Blank>,
        fields: Vec<Kept<V>>,
        existing: Option<V>,
    },
}

impl<V: Copy> Snapshot<V> {
    /// The same snapshot with its values named otherwise.
    pub fn map<W>(&self, mut rename: impl FnMut(V) -> W) -> Snapshot<W> {
        fn kept<V, W>(kept: Kept<V>, rename: &mut impl FnMut(V) -> W) -> Kept<W> {
            match kept {
                Kept::Value(value) => Kept::Value(rename(value)),
                Kept::Rebuilt(index) => Kept::Rebuilt(index),
            }
        }
        let values = self.values.iter().map(|&(variable, value)| (variable, kept(value, &mut rename))).collect();
        let objects = self.objects.iter().map(|object| match object {
            &Rebuilt::Float(double) => Rebuilt::Float(rename(double)),
            &Rebuilt::Either(double, other) => Rebuilt::Either(rename(double), rename(other)),
            Rebuilt::Object { blank, fields, existing } => Rebuilt::Object {
                blank: blank.clone(),
                fields: fields.iter().map(|&field| kept(field, &mut rename)).collect(),
                existing: existing.map(&mut rename),
            },
        });
        Snapshot { point: self.point, values, objects: objects.collect() }
    }
}

impl Snapshot<Val> {
    pub fn operands(&self) -> impl Iterator<Item = Val> {
        let value = |kept: &Kept<Val>| if let Kept::Value(value) = *kept { Some(value) } else { None };
        let of_objects = self.objects.iter().flat_map(move |object| {
            let (fields, others): (&[_], _) = match *object {
                Rebuilt::Float(double) => (&[], [Some(double), None]),
                Rebuilt::Either(double, other) => (&[], [Some(double), Some(other)]),
                Rebuilt::Object { ref fields, existing, .. } => (fields, [existing, None]),
            };
            fields.iter().map(value).chain(others).flatten()
        });
        self.values.iter().filter_map(move |(_, kept)| value(kept)).chain(of_objects)
    }

    /// Each place that names a Ruby value.
    pub fn slots(&mut self) -> impl Iterator<Item = &mut Kept<Val>> {
        let fields = self.objects.iter_mut().flat_map(|object| match object {
            Rebuilt::Object { fields, .. } => &mut fields[..],
            _ => &mut [],
        });
        self.values.iter_mut().map(|(_, kept)| kept).chain(fields)
    }

    pub fn rename(&mut self, rename: &mut impl FnMut(&mut Val)) {
        for kept in self.slots() {
            if let Kept::Value(value) = kept {
                rename(value);
            }
        }
        for object in &mut self.objects {
            match object {
                Rebuilt::Float(double) => rename(double),
                Rebuilt::Either(double, other) => [double, other].into_iter().for_each(&mut *rename),
                Rebuilt::Object { existing, .. } => existing.iter_mut().for_each(&mut *rename),
            }
        }
    }
}
