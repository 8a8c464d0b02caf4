//! The frames as a signal handler finds them: at any instruction, so the top one's pc may be stale or unset.

use std::fmt;

use crate::abi::*;
use crate::code::Text;
use crate::handles::{Class, ControlFrame, Ec, Id, Iseq, Method, Pc, Record};
use crate::sys;

/// A *sighting* is such a frame. Only `key` may be asked while the collector runs, or without the VM's lock. Objects
/// could be moving.
#[derive(Clone, Copy)]
pub struct Sighting(pub(crate) ControlFrame);

/// The class of a method, as what comes before its name: `Array#`, `File.`, or nothing.
#[derive(Clone, Copy)]
pub struct Owner(Option<Class>);

/// The frames of the current thread.
pub fn sightings() -> impl Iterator<Item = Sighting> {
    Ec::current().sightings()
}

impl Ec {
    /// Its frames from the top, down to the dummy that a fiber starts with or that stands for the parser.
    pub fn sightings(self) -> impl Iterator<Item = Sighting> {
        // SAFETY: a fiber that has ended has no frame.
        let top = unsafe { ControlFrame::at(self.get(EC_CFP_ADDRESS)) };
        let frames = std::iter::successors(top, |frame| Some(frame.below()));
        frames.take_while(|frame| !frame.is_dummy()).map(Sighting)
    }
}

impl Sighting {
    /// A number that is the same for all frames at one instruction. A C frame has none.
    pub fn key(self) -> Option<usize> {
        (!self.0.is_c()).then(|| self.0.get(CFP_PC))
    }

    pub fn iseq(self) -> Option<Iseq> {
        (!self.0.is_c()).then(|| self.0.get(CFP_ISEQ))
    }

    /// The line that last called out, which native code may have gone on from.
    pub fn line(self) -> Option<i32> {
        Some(self.iseq()?.line_at(self.last_call()?))
    }

    /// A position within the instruction that last called out.
    pub fn last_call(self) -> Option<Pc> {
        let iseq = self.iseq()?;
        let next = self.0.get(CFP_PC).checked_sub(iseq.address_of(Pc::START))? / WORD as usize;
        let next = u16::try_from(next).ok().filter(|&next| iseq.end().is_some_and(|end| next <= end.0))?;
        Some(Pc(next.saturating_sub(1)))
    }

    /// The owner of the method that is running, or that the running block is written in.
    pub fn owner(self) -> Owner {
        Owner(self.0.env().outermost().method().and_then(|method| method.owner()))
    }

    pub fn c_method(self) -> Option<Id> {
        let is_method = self.0.env().get(ENV_FLAGS) & FRAME_KIND == FRAME_CFUNC;
        is_method.then(|| self.0.env().method())?.map(|method| method.name())
    }
}

impl From<Method> for Owner {
    fn from(method: Method) -> Self {
        Self(method.owner())
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(class) = self.0 else { return Ok(()) };
        let (named, mark) = class.attached().map_or((Some(class), '#'), |object| (object.as_module(), '.'));
        let name = named.map(sys::rb_mod_name).filter(|name| name.is_truthy());
        name.map_or(Ok(()), |name| write!(f, "{}{mark}", Text(name)))
    }
}
