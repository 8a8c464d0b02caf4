//! Shares a range of seeds among workers.

use std::num::NonZeroUsize;
use std::ops::{ControlFlow, Range};
use std::sync::Mutex;
use std::thread;

use anyhow::Result;

use super::judge::{Judge, Setup};

pub struct Seeds {
    pub range: Range<u64>,
    pub jobs: NonZeroUsize,
}

impl Seeds {
    /// Hands out the seeds in order, until `visit` breaks or fails.
    pub fn each<'a>(
        &self,
        setup: &'a Setup,
        visit: impl Fn(&mut Judge<'a>, u64) -> Result<ControlFlow<()>> + Sync,
    ) -> Result<()> {
        let remaining = Mutex::new(self.range.clone());
        let queue = || remaining.lock().expect("no worker panics while it holds the seeds");
        let take = || queue().next();
        let work = || {
            let mut judge = Judge::new(setup)?;
            while let Some(seed) = take() {
                let flow = visit(&mut judge, seed);
                if !matches!(flow, Ok(ControlFlow::Continue(()))) {
                    *queue() = 0..0;
                    return flow.map(drop);
                }
            }
            Ok(())
        };
        thread::scope(|scope| {
            let workers: Vec<_> = (0..self.jobs.get()).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
        })
    }
}
