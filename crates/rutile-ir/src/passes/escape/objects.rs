//! What one path knows of the objects that the walk follows.

use std::rc::Rc;

use crate::data::{BlockId, Type, Val};
use vm::abi::{HASH_PAIRS, OBJECT_FIELDS, WORD};
use vm::{Blank, BuiltinType};

const FIRST_KEY: usize = (HASH_PAIRS - OBJECT_FIELDS.offset as usize) / WORD as usize;
/// The oldest objects make room for more, so that time stays linear.
const OBJECT_LIMIT: usize = 48;

#[derive(Clone, PartialEq)]
pub struct ObjectContents {
    pub blank: Blank,
    pub ty: Type,
    /// The words after the header. One that is another of the objects has that one's name.
    pub fields: Vec<Val>,
}

impl ObjectContents {
    /// Whether one virtual object can stand for both.
    pub fn is_like(&self, other: &Self) -> bool {
        let mut words = self.fields.iter().zip(&other.fields).enumerate();
        (self.blank, self.fields.len()) == (other.blank, other.fields.len())
            && words.all(|(index, (own, others))| own == others || !self.is_key(index))
    }

    /// Whether the word is a key of a Hash. Those are constants, and never become parameters.
    pub fn is_key(&self, index: usize) -> bool {
        self.blank.builtin_type() == BuiltinType::HASH && index >= FIRST_KEY && (index - FIRST_KEY).is_multiple_of(2)
    }

    /// The keys and values of a Hash.
    pub fn pairs(&self) -> &[[Val; 2]] {
        self.fields.get(FIRST_KEY..).unwrap_or_default().as_chunks().0
    }
}

/// Whether an object exists yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Made {
    /// The object is *virtual*.
    No,
    /// On some of the paths that lead here. The value is `UNMADE` on the others. A parameter may also be any ordinary value there.
    Perhaps(Val),
    Yes(Val),
    /// It goes by the name of this parameter now. Nothing may use the old one, since the parameter may be another object.
    Renamed(Val),
}

/// The contents count only where the object has not been made.
#[derive(Clone, PartialEq)]
pub struct Tracked {
    pub contents: Rc<ObjectContents>,
    pub made: Made,
}

impl Tracked {
    pub fn is_made(&self) -> bool {
        matches!(self.made, Made::Yes(_))
    }
}

/// A `MayAllocate`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct AllocationPoint {
    pub value: Val,
    pub block: BlockId,
    /// How many objects the walk had met by then.
    pub objects: usize,
}

#[derive(Clone, Default)]
pub struct PathObjects {
    pub list: Vec<(Val, Tracked)>,
    /// The last one, if all paths that lead here agree on it.
    pub opening: Option<AllocationPoint>,
}

impl PathObjects {
    pub fn get(&self, name: Val) -> Option<&Tracked> {
        self.list.iter().rev().find(|entry| entry.0 == name).map(|entry| &entry.1)
    }

    pub fn get_mut(&mut self, name: Val) -> Option<&mut Tracked> {
        self.list.iter_mut().rev().find(|entry| entry.0 == name).map(|entry| &mut entry.1)
    }

    pub fn add(&mut self, name: Val, object: Tracked) {
        if self.list.len() >= OBJECT_LIMIT {
            self.list.remove(0);
        }
        self.list.push((name, object));
    }

    pub fn set_made(&mut self, name: Val, made: Made) {
        self.get_mut(name).into_iter().for_each(|object| object.made = made);
    }

    pub fn if_virtual(&self, name: Val) -> Option<&ObjectContents> {
        self.get(name).filter(|object| object.made == Made::No).map(|object| &*object.contents)
    }

    pub fn if_virtual_mut(&mut self, name: Val) -> Option<&mut ObjectContents> {
        self.get_mut(name).filter(|object| object.made == Made::No).map(|object| Rc::make_mut(&mut object.contents))
    }
}
