//! State that a signal handler can read, and that a fork does not inherit.

use std::marker::PhantomData;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

/// Its values are never freed, since a handler on another thread may still be reading one.
pub struct PerProcess<T: 'static>(AtomicPtr<(u32, T)>, PhantomData<&'static T>);

impl<T> PerProcess<T> {
    pub const fn empty() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()), PhantomData)
    }

    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: it is null, or a box that was leaked.
        let (process, value) = unsafe { self.0.load(Acquire).as_ref() }?;
        (*process == std::process::id()).then_some(value)
    }

    pub fn set(&self, value: T) {
        self.0.store(Box::into_raw(Box::new((std::process::id(), value))), Release);
    }

    pub fn take(&self) -> Option<&'static T> {
        let value = self.get();
        self.0.store(std::ptr::null_mut(), Release);
        value
    }
}
