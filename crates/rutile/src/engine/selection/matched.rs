//! Which patterns have matched something. Forks share the answer, since a server's workers run what its parent never does.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub struct Matched {
    flags: &'static [AtomicBool],
    process: u32,
}

impl Matched {
    /// For this many patterns. `None` if the system refuses the memory.
    pub fn new(count: usize) -> Option<Self> {
        let (access, sharing) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: the mapping is new and is never unmapped, and its zeros are that many flags.
        let flags = unsafe {
            let start = libc::mmap(std::ptr::null_mut(), count, access, sharing, -1, 0);
            (start != libc::MAP_FAILED).then(|| std::slice::from_raw_parts(start.cast(), count))?
        };
        Some(Self { flags, process: std::process::id() })
    }

    pub fn note(&self, index: usize) {
        self.flags[index].store(true, Relaxed);
    }

    /// The patterns that have not. A fork has none, and leaves them to its parent to report.
    pub fn missing(&self) -> impl Iterator<Item = usize> {
        let is_first = self.process == std::process::id();
        (0..self.flags.len()).filter(move |&index| is_first && !self.flags[index].load(Relaxed))
    }
}
