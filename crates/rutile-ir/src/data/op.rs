//! Operations, and what each may do besides computing its result.

use std::hash::{Hash, Hasher};

use arrayvec::ArrayVec;

use super::{Address, Area, Areas, Base, EdgeId, Place, SnapshotId, Test, Type, Val, Width};
use vm::{Blank, Opaque, Pc, Shape, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A value that the previous block left in this place, or that a frameless region was called with.
    Param(Place),
    /// A parameter of one of a region's basic blocks.
    Phi,
    Const(Constant),
    Load(Address, Width),
    Store(Address, Width, Val),
    AddressOf(Address),
    /// Arithmetic on machine words, which wraps.
    Int(IntOp, Val, Val),
    /// The fixnum for a word that fits one.
    Tag(Val),
    /// Takes the exit if the result is no fixnum. Without an exit, it is known to be one.
    Fixnum(FixnumOp, Val, Val, Option<Exit>),
    Float(FloatOp, Val, Val),
    SquareRoot(Val),
    WordToDouble(Val),
    /// Rounds towards zero. NaN and what is out of range give the least word.
    DoubleToWord(Val),
    UnboxFlonum(Val),
    /// Takes the exit for the rare Float that is no flonum.
    BoxFlonum(Val, Exit),
    /// Allocates only for the rare Float that is no flonum, and only then needs its safepoint.
    BoxFloat(Val, Safepoint),
    /// An object with only its header filled in. It needs its safepoint only when the free list is empty.
    New(Blank, Safepoint),
    /// A place where the `escape` pass may make an object that it has put off. It has no code.
    MayAllocate(Safepoint),
    /// Changes an object's shape from the first to the second, which may freeze it.
    Reshape(Val, Shape, Shape),
    ArrayLength(Val),
    /// The address of an array's first item. It lasts until the array changes or the collector runs.
    ArrayItems(Val),
    /// How many items an array could hold as it is, or fewer. One that shares its items has no room.
    ArrayRoom(Val),
    /// Adds this to an array's length. Any new item must have been stored.
    Lengthen(Val, i8),
    /// The first value if the test passes, else the second.
    Select(Test, Val, Val),
    /// Takes the exit unless the test passes.
    Guard(Test, Exit),
    /// Takes the exit if the region has been invalidated. It costs nothing until then.
    Checkpoint(Exit),
    /// Ends the way into a loop. Guards that are moved out of the loop take this exit. If it is cautious, those are
    /// only the guards that every turn passes.
    LoopEntry(Exit, bool),
    /// Tells the collector that the first value now refers to the second, if that is a heap object.
    WriteBarrier(Val, Val, Type),
    /// A hint that the value, of this type, may be a new object. The next ones will come from the slots below it.
    PrefetchNextSlots(Val, Type),
    /// Keeps the value in a register or a spill slot until here, so that the collector cannot move or free it.
    Pin(Val),
    /// Takes one from the 32 bits at this address, for the profile.
    Tally(usize),
    /// Makes plain stores to an environment safe, if it has escaped.
    EnvBarrier(Val),
    /// Makes the frame that is this many calls deeper than the code's own the VM's current frame.
    ShowFrame(u8),
    Call(Callee, Arguments),
    /// Runs the frame that has been written below the one at `depth`. Its operand stack starts at slot `base`.
    CallRuby {
        depth: u8,
        base: i32,
        entry: EdgeId,
    },
    /// Calls the frameless region that this is in. Its parameters get the arguments, and then the number of a member.
    Recur(Arguments, u8),
    /// Follows `Recur`, and takes its result. The exit describes the frames as they wait for that.
    Returned(Exit),
    /// Takes what starting a call in the VM returned. If that is `undef`, runs the frame that the VM pushed below
    /// the one at this depth.
    FinishCall(Val, u8),
    /// Takes what starting a loop returned, which was called from the frame at `depth`. While that is `undef`, runs the
    /// block's frame that has been pushed, and takes what the function at `step` makes of the context and the result.
    FinishLoop {
        started: Val,
        depth: u8,
        entry: EdgeId,
        step: usize,
    },
}

/// Where an operation goes when it cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    /// From a block version.
    Edge(EdgeId),
    /// From a region.
    Deopt(SnapshotId),
}

pub type Arguments = ArrayVec<Val, 6>;

/// What an operation may do besides computing its result. Each effect includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Effect {
    /// Dropped if its result is not used. It may read memory.
    None,
    /// Changes nothing, but is kept. It may leave through an edge.
    Checks,
    /// Changes memory that the program can see, but shows the frame to nobody.
    Writes,
    /// May call `malloc`. That can run the collector, which reads the frame's stack, or raise a NoMemoryError.
    Grows,
    /// May make objects, and so run an allocation hook, which reads the frames.
    Allocates,
    /// May raise, run any Ruby code or switch threads: the frame must be complete, and what can change is forgotten.
    RunsRuby,
}

impl Op {
    pub fn effect(&self) -> Effect {
        use Op::*;
        match self {
            Param(_) | Phi | Const(_) | Load(..) | AddressOf(_) | ArrayLength(_) | ArrayItems(_) => Effect::None,
            Int(..) | Tag(_) | Fixnum(.., None) | Select(..) | New(..) | MayAllocate(_) | ArrayRoom(_) => Effect::None,
            Float(..) | SquareRoot(_) | WordToDouble(_) | DoubleToWord(_) => Effect::None,
            UnboxFlonum(_) | BoxFlonum(..) | BoxFloat(..) => Effect::None,
            Fixnum(..) | Guard(..) | Checkpoint(_) | LoopEntry(..) | Pin(_) | PrefetchNextSlots(..) => Effect::Checks,
            Store(..) | Reshape(..) | Lengthen(..) | WriteBarrier(..) | EnvBarrier(_) | ShowFrame(_) => Effect::Writes,
            Call(callee, _) => callee.effect,
            Returned(_) | Tally(_) => Effect::Checks,
            CallRuby { .. } | Recur(..) | FinishCall(..) | FinishLoop { .. } => Effect::RunsRuby,
        }
    }

    /// The memory that the result depends on. `Untracked` also means that it must be computed in place, each time.
    pub fn reads(&self, is_double: impl Fn(Val) -> bool) -> Option<Area> {
        use Op::*;
        match self {
            Const(_) | Int(..) | Tag(_) | Fixnum(..) | Float(..) | SquareRoot(_) => None,
            WordToDouble(_) | DoubleToWord(_) | UnboxFlonum(_) | BoxFlonum(..) => None,
            Load(address, _) => Some(address.area),
            AddressOf(Address { base: Base::Value(_), .. }) | ArrayItems(_) | ArrayRoom(_) => Some(Area::Storage),
            ArrayLength(_) => Some(Area::Length),
            Select(test, ..) | Guard(test, _) => test.reads(),
            // Doubles lead to no memory.
            Call(Callee { effect: Effect::None, .. }, arguments)
                if !arguments.is_empty() && arguments.iter().all(|&value| is_double(value)) =>
            {
                None
            }
            _ => Some(Area::Untracked),
        }
    }

    /// The memory that the operation may change, besides what a `Store` or a `Reshape` names.
    pub fn clobbers(&self) -> Areas {
        match (self, self.effect()) {
            (Self::New(..) | Self::MayAllocate(_) | Self::BoxFloat(..), _) => Areas::COLLECTION,
            (Self::Call(Callee { role: Role::Spares, .. }, _), Effect::Grows | Effect::Allocates) => Areas::COLLECTION,
            (Self::Lengthen(..), _) => Areas::NONE.with(Area::Length),
            (_, Effect::Grows | Effect::Allocates) => Areas::CONTAINERS,
            (_, Effect::RunsRuby) => Areas::MUTABLE,
            _ => Areas::NONE,
        }
    }

    /// Visits each operand, but not the values that the operation's exit keeps.
    pub fn rename(&mut self, rename: &mut impl FnMut(&mut Val)) {
        use Op::*;
        match self {
            Param(_) | Phi | Const(_) | New(..) | Checkpoint(_) | LoopEntry(..) | ShowFrame(_) => {}
            CallRuby { .. } | Returned(_) | MayAllocate(_) | Tally(_) => {}
            Load(address, _) | AddressOf(address) => address.rename(rename),
            Store(address, _, value) => {
                address.rename(rename);
                rename(value);
            }
            Int(_, a, b) | Fixnum(_, a, b, _) | Float(_, a, b) | WriteBarrier(a, b, _) => {
                [a, b].into_iter().for_each(rename);
            }
            Tag(a) | SquareRoot(a) | WordToDouble(a) | DoubleToWord(a) => rename(a),
            UnboxFlonum(a) | BoxFlonum(a, _) | BoxFloat(a, _) | ArrayLength(a) | ArrayItems(a) => rename(a),
            Reshape(a, ..) | EnvBarrier(a) | Pin(a) | PrefetchNextSlots(a, _) | FinishCall(a, _) => rename(a),
            ArrayRoom(a) | Lengthen(a, _) | FinishLoop { started: a, .. } => rename(a),
            Select(test, a, b) => {
                test.rename(rename);
                [a, b].into_iter().for_each(rename);
            }
            Guard(test, _) => test.rename(rename),
            Call(_, arguments) | Recur(arguments, _) => arguments.iter_mut().for_each(rename),
        }
    }

    pub fn operands(&self) -> Arguments {
        let mut operands = Arguments::new();
        self.clone().rename(&mut |value| operands.push(*value));
        operands
    }

    pub fn exit(&self) -> Option<Exit> {
        match *self {
            Self::Fixnum(.., exit) => exit,
            Self::Guard(_, exit) | Self::BoxFlonum(_, exit) => Some(exit),
            Self::Checkpoint(exit) | Self::LoopEntry(exit, _) | Self::Returned(exit) => Some(exit),
            Self::CallRuby { entry, .. } | Self::FinishLoop { entry, .. } => Some(Exit::Edge(entry)),
            _ => None,
        }
    }

    /// The same computation, leaving by another exit if it has one.
    pub fn with_exit(&self, exit: Exit) -> Self {
        match *self {
            Self::Fixnum(op, a, b, Some(_)) => Self::Fixnum(op, a, b, Some(exit)),
            Self::Guard(test, _) => Self::Guard(test, exit),
            Self::BoxFlonum(double, _) => Self::BoxFlonum(double, exit),
            _ => self.clone(),
        }
    }

    pub fn edge(&self) -> Option<EdgeId> {
        if let Some(Exit::Edge(edge)) = self.exit() { Some(edge) } else { None }
    }

    pub fn snapshot(&self) -> Option<SnapshotId> {
        if let Some(Exit::Deopt(snapshot)) = self.exit() { Some(snapshot) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Constant {
    Value(Opaque<Value>),
    Word(i64),
    Double(f64),
    /// An address, which is printed by what it points to.
    Pointer(usize, &'static str),
    Pc(usize, Pc),
}

impl Constant {
    pub fn bits(self) -> i64 {
        match self {
            Self::Value(value) => value.bits() as i64,
            Self::Word(word) => word,
            Self::Double(double) => double.to_bits() as i64,
            Self::Pointer(address, _) | Self::Pc(address, _) => address as i64,
        }
    }
}

impl PartialEq for Constant {
    fn eq(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other) && self.bits() == other.bits()
    }
}

impl Eq for Constant {}

impl Hash for Constant {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.bits().hash(hasher);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    /// The count of a shift must be below 64.
    ShiftLeft,
    ShiftRight,
    /// These two round down, and need a positive divisor.
    Divide,
    Modulo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FixnumOp {
    Add,
    Sub,
    Mul,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    /// These two work on the bits.
    And,
    Xor,
}

/// The pc to show in the VM's current frame, and how many stack slots hold values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Safepoint {
    pub pc: Pc,
    pub stored: u16,
}

/// A C function. It takes doubles and words in the order given, and returns what the instruction's type says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Callee {
    pub name: &'static str,
    pub address: usize,
    pub effect: Effect,
    pub role: Role,
}

impl Callee {
    pub fn new(name: &'static str, address: usize, effect: Effect) -> Self {
        Self { name, address, effect, role: Role::Opaque }
    }
}

/// What the passes know of a function, beyond its effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Opaque,
    /// It may run the collector, but changes no Array or String that exists.
    Spares,
    /// It gives what its first argument, a Hash, has for its second, a constant. For a missing key it gives its last.
    LooksUp,
}
