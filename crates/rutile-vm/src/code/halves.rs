//! Two half words that lie apart, and that Ractors write and read as one without a lock.
//!
//! The second is written last and read first. So whoever finds it set also finds the first, on a machine that reorders.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

/// An atomic half word, or the model checker's stand-in for one.
pub(super) trait SharedHalf {
    fn load(&self, order: Ordering) -> u32;
    fn store(&self, value: u32, order: Ordering);
}

impl SharedHalf for AtomicU32 {
    #[inline(always)]
    fn load(&self, order: Ordering) -> u32 {
        self.load(order)
    }

    #[inline(always)]
    fn store(&self, value: u32, order: Ordering) {
        self.store(value, order);
    }
}

/// Every writer must give the first half the same value.
pub(super) struct Halves<'a, H>(pub [&'a H; 2]);

impl<H: SharedHalf> Halves<'_, H> {
    pub fn publish(&self, [first, second]: [u32; 2]) {
        self.0[0].store(first, Relaxed);
        self.0[1].store(second, Release);
    }

    /// `None` while the second is zero, which anyone may make it.
    #[inline(always)]
    pub fn read(&self) -> Option<[u32; 2]> {
        let second = self.0[1].load(Acquire);
        (second != 0).then(|| [self.0[0].load(Relaxed), second])
    }
}

#[cfg(all(test, feature = "loom"))]
mod tests {
    use std::sync::Arc;

    use super::*;

    /// Unless it is `ORDERED`, it takes every access for a relaxed one.
    struct Modelled<const ORDERED: bool>(loom::sync::atomic::AtomicU32);

    impl<const ORDERED: bool> SharedHalf for Modelled<ORDERED> {
        fn load(&self, order: Ordering) -> u32 {
            self.0.load(if ORDERED { order } else { Relaxed })
        }

        fn store(&self, value: u32, order: Ordering) {
            self.0.store(value, if ORDERED { order } else { Relaxed });
        }
    }

    /// One Ractor publishes, one withdraws and publishes other code, and one reads.
    fn explore<const ORDERED: bool>() {
        const FIRST: u32 = 7;
        loom::model(|| {
            let words = Arc::new([99, 0].map(|left| Modelled::<ORDERED>(left.into())));
            let [ours, theirs] = [(); 2].map(|()| words.clone());
            let withdrawing = loom::thread::spawn(move || {
                theirs[1].store(0, Relaxed);
                Halves(theirs.each_ref()).publish([FIRST, 2]);
            });
            let reading = loom::thread::spawn(move || Halves(ours.each_ref()).read());
            Halves(words.each_ref()).publish([FIRST, 1]);
            withdrawing.join().expect("it only stores");
            let found = reading.join().expect("it only loads");
            assert!(found.is_none_or(|[first, _]| first == FIRST), "the first half is stale");
        });
    }

    #[test]
    fn whoever_finds_the_second_half_finds_the_first() {
        explore::<true>();
    }

    #[test]
    #[should_panic = "the first half is stale"]
    fn the_model_finds_the_fault_of_relaxed_accesses() {
        explore::<false>();
    }
}
