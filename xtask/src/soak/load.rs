//! Clients that send one request after another, and check each response.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::script::{Client, Exchange, Script};

pub struct Mismatch {
    pub request: String,
    pub expected: Vec<u8>,
    pub actual: Vec<u8>,
}

#[derive(Default)]
pub struct Tally {
    /// Of the right responses.
    pub latencies: Vec<Duration>,
    pub wrong: usize,
    pub first_wrong: Option<Mismatch>,
    /// Requests that got no whole response.
    pub lost: usize,
    pub first_lost: Option<String>,
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        self.latencies.extend(other.latencies);
        self.wrong += other.wrong;
        self.lost += other.lost;
        self.first_wrong = self.first_wrong.take().or(other.first_wrong);
        self.first_lost = self.first_lost.take().or(other.first_lost);
    }

    fn check(&mut self, client: &Client, Exchange { request, answers }: &Exchange) {
        let start = Instant::now();
        match client.send(request) {
            Ok(response) if answers.get(response.edition) == Some(&response.text) => {
                self.latencies.push(start.elapsed())
            }
            Ok(response) => {
                self.wrong += 1;
                self.first_wrong.get_or_insert_with(|| Mismatch {
                    request: format!("{request}, in edition {}", response.edition),
                    expected: answers.get(response.edition).cloned().unwrap_or_default(),
                    actual: response.text,
                });
            }
            Err(error) => {
                self.lost += 1;
                self.first_lost.get_or_insert_with(|| format!("{request}: {error:#}"));
                thread::sleep(Duration::from_millis(50)); // a server that is down refuses at once
            }
        }
    }
}

/// Keeps `clients` requests in flight for as long as `meanwhile` runs. One seed gives each engine the same requests.
pub fn during<T>(url: &str, script: &Script, clients: usize, seed: u64, meanwhile: impl FnOnce() -> T) -> (Tally, T) {
    let (done, mut seeds) = (&AtomicBool::new(false), fastrand::Rng::with_seed(seed));
    thread::scope(|scope| {
        let spawn = |mut random: fastrand::Rng| {
            scope.spawn(move || {
                let (client, mut tally) = (Client::new(url), Tally::default());
                while !done.load(Ordering::Relaxed) {
                    tally.check(&client, &script.0[random.usize(..script.0.len())]);
                }
                tally
            })
        };
        let threads: Vec<_> = (0..clients).map(|_| spawn(seeds.fork())).collect();
        let result = meanwhile();
        done.store(true, Ordering::Relaxed);
        let mut total = Tally::default();
        threads.into_iter().for_each(|thread| total.add(thread.join().expect("a client panicked")));
        (total, result)
    })
}
