//! How much time compiling may take.
//!
//! No count of calls shows that code will run long enough to repay its compiling. So each tier spends only what it has
//! been paid: a share of the process's processor time, and what tier 1's code is known to have saved. A program that
//! never repays anything thus loses little, and one with hot code soon pays for all of it.

use std::sync::LazyLock;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{Engine, Unit};

// Amounts are in nanoseconds.
const MICROSECOND: i64 = 1000;
/// While a process may yet prove to be a short one, tier 1 is paid one part in this many of its processor time.
const EARLY_SHARE: i64 = 40;
const YOUTH: i64 = 1_500_000 * MICROSECOND;
/// After that each tier is paid one part in this many, and so is a tier 1 whose code keeps no counts from the start.
const SHARE: i64 = 10;
/// What a native call or turn of a loop is taken to save: this much, and this for each block of its ISEQ, up to a number
/// at which most of them may lie on other paths. The interpreter spends over twice as much.
const SAVED_BY_A_RUN: i64 = 4;
const SAVED_BY_A_BLOCK: i64 = 3;
const MOST_BLOCKS: u16 = 16;
/// What a native call of an interpreted method costs beyond the interpreter's own call.
const COLD_CALL: i64 = 60;
/// Reading the processor time is a system call, which is made at most this often.
const PAY_PERIOD: i64 = 200 * MICROSECOND;
/// No block takes longer than this to compile, unless its thread has lost the processor meanwhile.
const DEAREST_BLOCK: i64 = 400 * MICROSECOND;
/// A forked child starts with this debt, for the pages of the compiler and its tables that it must map or copy.
const COST_OF_FORKING: i64 = 600 * MICROSECOND;
/// What each tier starts with. The first region costs more than the others, since the optimizer must be paged in.
const OPENING: [i64; 2] = [200 * MICROSECOND, -500 * MICROSECOND];

static BALANCES: [AtomicI64; 2] = [AtomicI64::new(OPENING[0]), AtomicI64::new(OPENING[1])];
/// The processor time that has been paid for, and when it is next read.
static PAID_UNTIL: AtomicI64 = AtomicI64::new(0);
static NEXT_PAYDAY: AtomicI64 = AtomicI64::new(0);
/// A fork's processor time starts at zero, so `milliseconds` goes on from its parent's last reading.
static LAST_READING: AtomicI64 = AtomicI64::new(0);
static BEFORE_FORK: AtomicI64 = AtomicI64::new(0);
/// What the runs that have been paid for are taken to have lasted.
static WORK: AtomicI64 = AtomicI64::new(0);

/// What there is to compile. The more it costs to refuse, the further into debt tier 1 goes for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expense {
    /// A method or block that the interpreter calls.
    Entry,
    /// One that native code calls, or that is in a loop which the interpreter is running.
    UrgentEntry,
    /// More of a frame that is running natively.
    Block,
    Region,
}

impl Expense {
    pub fn is_affordable(self, engine: &Engine) -> bool {
        // In thousandths of the processor time so far.
        let overdraft = match self {
            Self::Entry => 0,
            // A region can inline only the callees that have code, so those come first.
            Self::Region => 5,
            Self::UrgentEntry => 10,
            Self::Block => 30,
        };
        let is_covered = || {
            BALANCES[0].load(Relaxed) + PAID_UNTIL.load(Relaxed).min(YOUTH) / 1000 * overdraft >= 0
                && (self != Self::Region || BALANCES[1].load(Relaxed) >= 0)
        };
        is_covered() || (collect_pay(engine) && is_covered())
    }
}

/// Returns false if it is too soon.
fn collect_pay(engine: &Engine) -> bool {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let now = START.elapsed().as_nanos() as i64;
    if now < NEXT_PAYDAY.load(Relaxed) {
        return false;
    }
    NEXT_PAYDAY.store(now + PAY_PERIOD, Relaxed);
    let time = processor_time();
    let paid = PAID_UNTIL.swap(time, Relaxed).min(time);
    let youth = if engine.may_optimize() { YOUTH } else { 0 };
    let early = time.min(youth) - paid.min(youth);
    BALANCES[0].fetch_add(early / EARLY_SHARE, Relaxed);
    pay_both((time - paid - early) / SHARE);
    true
}

fn pay_both(amount: i64) {
    BALANCES.iter().for_each(|balance| _ = balance.fetch_add(amount, Relaxed));
}

fn processor_time() -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

/// The processor time that this process, and those that it was forked from, have used. Waiting adds nothing to it.
pub fn milliseconds() -> u32 {
    let now = BEFORE_FORK.load(Relaxed) + processor_time();
    LAST_READING.store(now, Relaxed);
    (now / (1000 * MICROSECOND)) as u32
}

/// A clock that only tier 1's calls and turns move on. It wraps around.
pub fn microseconds_of_work() -> u32 {
    (WORK.load(Relaxed) / MICROSECOND) as u32
}

/// What one call or turn of a loop in tier 1 is taken to last, which is about what it saves.
pub fn time_of_run(unit: &Unit) -> Duration {
    let blocks = i64::from(unit.weight().min(4 * MOST_BLOCKS));
    Duration::from_nanos((SAVED_BY_A_RUN + SAVED_BY_A_BLOCK * blocks).unsigned_abs())
}

/// For calls or turns of a loop that tier 1's code has counted.
pub fn pay_for_runs(runs: i32, unit: &Unit) {
    WORK.fetch_add(i64::from(runs) * time_of_run(unit).as_nanos() as i64, Relaxed);
    pay_both(i64::from(runs) * (SAVED_BY_A_RUN + SAVED_BY_A_BLOCK * i64::from(unit.weight().min(MOST_BLOCKS))));
}

pub fn charge_for_block(time: Duration) {
    BALANCES[0].fetch_sub((time.as_nanos() as i64).min(DEAREST_BLOCK), Relaxed);
}

/// A native call of an interpreted method undoes what the caller was taken to save. No region would help, so tier 2 is
/// charged. Compiling the callee would, so tier 1 is not.
pub fn charge_for_cold_call() {
    // Ractors may lose a charge, which is cheaper than to agree on it.
    BALANCES[1].store(BALANCES[1].load(Relaxed) - COLD_CALL, Relaxed);
}

pub fn charge_for_region(time: Duration) {
    BALANCES[1].fetch_sub(time.as_nanos() as i64, Relaxed);
}

/// A forked child may be a short job, so it inherits neither savings nor debts.
pub fn open_accounts_at_each_fork() {
    extern "C" fn open() {
        BALANCES.iter().zip(OPENING).for_each(|(balance, opening)| balance.store(opening, Relaxed));
        BALANCES[0].fetch_sub(COST_OF_FORKING, Relaxed);
        PAID_UNTIL.store(0, Relaxed);
        BEFORE_FORK.store(LAST_READING.load(Relaxed), Relaxed);
    }
    // SAFETY: the handler only stores numbers.
    unsafe { libc::pthread_atfork(None, None, Some(open)) };
}
