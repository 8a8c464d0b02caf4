//! Addresses, and which of them can be the same.

use super::Val;

/// `base + index * scale + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Base,
    pub index: Option<(Val, u8)>,
    pub offset: i32,
    pub area: Area,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    Ec,
    Frame,
    /// The first slot of the frame's operand stack.
    Stack,
    Value(Val),
}

/// A kind of memory. Addresses in different areas are never the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    /// Every access happens as written. This is the default.
    Untracked,
    /// What never changes, such as a Float's number.
    Fixed,
    /// The VM's stack, and environments.
    Local,
    /// What leads from a frame to its environment and its block, and from those on.
    Link,
    /// Instance variables and members.
    Field,
    Item,
    Bytes,
    Length,
    /// Where an object keeps its fields, items or bytes. The collector can change that.
    Storage,
    Flags,
    Shape,
    Class,
    /// What the VM records of hooks.
    Hooks,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Areas(u16);

impl Area {
    pub const ALL: [Self; 13] = {
        use Area::*;
        [Untracked, Fixed, Local, Link, Field, Item, Bytes, Length, Storage, Flags, Shape, Class, Hooks]
    };
}

impl Areas {
    pub const NONE: Self = Self(0);
    /// What running the collector changes. It cannot move, and so reshape, an object that code holds.
    pub const COLLECTION: Self = Self::of(&[Area::Storage]);
    /// What a helper that runs no Ruby code may change.
    pub const CONTAINERS: Self = Self::of(&[Area::Storage, Area::Item, Area::Bytes, Area::Length, Area::Flags]);
    pub const MUTABLE: Self = Self(!Self::of(&[Area::Fixed]).0);

    const fn of(areas: &[Area]) -> Self {
        match areas {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first as u16 | Self::of(rest).0),
        }
    }

    pub fn has(self, area: Area) -> bool {
        self.0 & 1 << area as u16 != 0
    }

    pub fn with(self, area: Area) -> Self {
        self.or(Self::of(&[area]))
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Base {
    pub fn at(self, offset: i32) -> Address {
        Address {
            base: self,
            index: None,
            offset,
            area: if self == Self::Stack { Area::Local } else { Area::Untracked },
        }
    }
}

impl Val {
    /// The address `offset` bytes into the object or structure that this value points to.
    pub fn at(self, offset: i32) -> Address {
        Base::Value(self).at(offset)
    }
}

impl Address {
    pub fn indexed(self, index: Val, scale: u8) -> Self {
        Self { index: Some((index, scale)), ..self }
    }

    pub fn within(self, area: Area) -> Self {
        Self { area, ..self }
    }

    pub fn plus(self, bytes: i32) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    pub(super) fn rename(&mut self, rename: &mut impl FnMut(&mut Val)) {
        let base = if let Base::Value(value) = &mut self.base { Some(value) } else { None };
        base.into_iter().chain(self.index.as_mut().map(|(index, _)| index)).for_each(rename);
    }

    /// A field has the same offset however its object is reached. An item does not, since arrays can share storage.
    pub fn may_be(self, other: Self) -> bool {
        let comparable = self.index == other.index && (self.base == other.base || self.area == Area::Field);
        self.area == other.area && (!comparable || self.offset == other.offset)
    }
}

/// How many bytes an access covers: one, four or eight. Narrow loads fill the rest with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    Byte,
    Half,
    Word,
}
