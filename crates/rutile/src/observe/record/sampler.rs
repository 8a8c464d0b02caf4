//! Where the time goes. Each Ruby thread has a timer on the processor time that it uses, whose signal notes the
//! machine's pc and the VM's frames. The VM is not interrupted, since that would make optimized code exit.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use arrayvec::{ArrayString, ArrayVec};

use super::journal::{self, entry, optional};
use super::{backstop, timers};
use crate::host::pages::without_signature;
use vm::abi::{THREAD_EVENT_EXITED, THREAD_EVENT_RESUMED, THREAD_EVENT_SUSPENDED};
use vm::{Id, Sighting, Value, sys};

/// How many frames are searched for the user's own.
const DEPTH_LIMIT: usize = 256;
/// How many bytes of the machine stack are searched for a return into compiled code.
const SEARCHED_BYTES: usize = 4096;
const MOST_RETURNS: usize = 16;

static IS_ON: AtomicBool = AtomicBool::new(false);
/// The VM's handle on `on_thread_event`, or zero. A fork inherits both.
static HOOK: AtomicUsize = AtomicUsize::new(0);
/// All compiled code lies between these.
static CODE_START: AtomicUsize = AtomicUsize::new(usize::MAX);
static CODE_END: AtomicUsize = AtomicUsize::new(0);
/// The names of the C methods in samples. Spelling one takes a lock, so that waits for the end.
static NAMES: [AtomicU64; 2048] = [const { AtomicU64::new(0) }; 2048];

#[derive(Clone, Copy, PartialEq)]
enum SamplerState {
    Running,
    /// This Ruby thread is without the VM's lock, so its frames are looked at once it is back.
    Away(Value),
    /// The time is the recording's own.
    Recording,
}

/// One native thread's.
struct Clock {
    state: Cell<SamplerState>,
    /// Its processor time at the last signal.
    last: Cell<u64>,
    /// What it has used while away.
    owed: Cell<u64>,
}

thread_local! {
    static CLOCK: Clock = const { Clock { state: Cell::new(SamplerState::Running), last: Cell::new(0), owed: Cell::new(0) } };
}

pub fn start() {
    // SAFETY: zeros are an action without flags, and the handler has the signature that these flags call for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
        libc::sigfillset(&raw mut action.sa_mask);
        IS_ON.store(libc::sigaction(timers::signal(), &raw const action, std::ptr::null_mut()) == 0, Relaxed);
    }
    if HOOK.load(Relaxed) == 0 {
        let events = THREAD_EVENT_RESUMED | THREAD_EVENT_SUSPENDED | THREAD_EVENT_EXITED;
        HOOK.store(sys::rb_internal_thread_add_event_hook(on_thread_event, events, 0), Relaxed);
    }
    timers::open();
    start_timer();
}

/// Returns the names of the C methods that were seen. The handler stays, since a signal may be on its way.
pub fn stop() -> impl Iterator<Item = Id> {
    IS_ON.store(false, Relaxed);
    timers::close();
    if let hook @ 1.. = HOOK.swap(0, Relaxed) {
        // SAFETY: the VM gave this handle, and has it still.
        unsafe { sys::rb_internal_thread_remove_event_hook(hook) };
    }
    // SAFETY: each is zero, or the name of a method.
    NAMES.iter().filter_map(|name| unsafe { Id::from_bits(name.swap(0, Relaxed)) })
}

pub fn note_code(address: usize, size: usize) {
    CODE_START.fetch_min(address, Relaxed);
    CODE_END.fetch_max(address + size, Relaxed);
}

/// Leaves the time that `work` takes out of the samples.
pub fn aside(work: impl FnOnce()) {
    let before = CLOCK.with(|clock| clock.state.replace(SamplerState::Recording));
    work();
    CLOCK.with(|clock| clock.state.set(before));
}

fn is_on() -> bool {
    IS_ON.load(Relaxed) && journal::is_under(super::SIZE_LIMIT)
}

fn start_timer() {
    // Besides, the first use of a thread's variables can allocate, so it must not be the handler's.
    let reset = |clock: &Clock| {
        clock.state.set(SamplerState::Running);
        clock.last.set(processor_time());
        clock.owed.set(0);
    };
    is_on().then(|| timers::enrol(|| CLOCK.with(reset)));
}

fn processor_time() -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only `now`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

extern "C" fn on_thread_event(event: u32, thread: &Value, _: usize) {
    CLOCK.with(|clock| match event {
        THREAD_EVENT_RESUMED => {
            start_timer();
            let (state, owed) = (clock.state.replace(SamplerState::Recording), clock.owed.take());
            if owed > 0 && state == SamplerState::Away(*thread) && is_on() {
                sample(owed, 0, &[]);
            }
            clock.state.set(SamplerState::Running);
        }
        _ => clock.state.set(SamplerState::Away(*thread)),
    });
}

/// Where a signal has found the machine.
struct Interrupted {
    address: usize,
    stack: usize,
    /// A return address that is in a register, and perhaps nowhere else.
    link: Option<usize>,
}

impl Interrupted {
    #[cfg(target_arch = "x86_64")]
    fn of(context: &libc::mcontext_t) -> Self {
        let read = |register| context.gregs[register as usize] as usize;
        Self { address: read(libc::REG_RIP), stack: read(libc::REG_RSP), link: None }
    }

    #[cfg(target_arch = "aarch64")]
    fn of(context: &libc::mcontext_t) -> Self {
        Self { address: context.pc as usize, stack: context.sp as usize, link: Some(context.regs[30] as usize) }
    }
}

extern "C" fn on_signal(_: c_int, info: &libc::siginfo_t, context: *const c_void) {
    let is_backstop = info.si_code == backstop::SIGNAL_CODE;
    if !(info.si_code == libc::SI_TIMER || is_backstop) || !is_on() {
        return;
    }
    // SAFETY: the kernel passes the context that it interrupted, and errno is this thread's.
    let (interrupted, errno) = unsafe {
        (Interrupted::of(&(*context.cast::<libc::ucontext_t>()).uc_mcontext), libc::__errno_location().read())
    };
    CLOCK.with(|clock| {
        let now = processor_time();
        let time = now - clock.last.get();
        if is_backstop && time < backstop::OVERDUE {
            return;
        }
        clock.last.set(now);
        match clock.state.get() {
            SamplerState::Running => sample(time, interrupted.address, &return_addresses(&interrupted)),
            SamplerState::Away(_) => clock.owed.update(|owed| owed + time),
            SamplerState::Recording => {}
        }
    });
    // SAFETY: as above.
    unsafe { libc::__errno_location().write(errno) };
}

/// Where compiled code may have called out, from the innermost. A routine that needs no frame leaves no other trace of its
/// caller. Some of these may be stale words in the unused parts of its own frame, which the reader tells by the listings.
fn return_addresses(&Interrupted { stack, link, .. }: &Interrupted) -> ArrayVec<usize, MOST_RETURNS> {
    let code = CODE_START.load(Relaxed)..CODE_END.load(Relaxed);
    let words = (stack..stack + SEARCHED_BYTES).step_by(size_of::<Words>()).flat_map(words_at);
    let addresses = link.into_iter().chain(words).map(|word| without_signature(word, code.end));
    addresses.filter(|address| code.contains(address)).take(MOST_RETURNS).collect()
}

/// Few, since a signal's stack is small.
type Words = [usize; 64];

/// The kernel does the reading, so memory that is not there gives zeros.
fn words_at(address: usize) -> Words {
    let mut words: Words = [0; _];
    let span = |iov_base| libc::iovec { iov_base, iov_len: size_of::<Words>() };
    let (to, from) = (span(words.as_mut_ptr().cast()), span(address as *mut c_void));
    // SAFETY: it writes only `words`.
    unsafe { libc::process_vm_readv(libc::getpid(), &raw const to, 1, &raw const from, 1, 0) };
    words
}

fn sample(time: u64, address: usize, returns: &[usize]) {
    let frames = || vm::sightings().take(DEPTH_LIMIT);
    let (mut line, key) = (ArrayString::<3072>::new(), frames().find_map(Sighting::key).unwrap_or(0));
    if sys::rb_during_gc() != 0 {
        entry!(&mut line, "collecting", time, key);
    } else {
        let in_c =
            frames().take_while(|frame| frame.iseq().is_none()).filter(|frame| frame.c_method().is_some()).last();
        let c_method = in_c.and_then(Sighting::c_method).map(remember);
        let is_users = |frame: &Sighting| frame.iseq().is_some_and(|iseq| iseq.name().is_users());
        let (top, own) = (frames().find(|frame| frame.iseq().is_some()), frames().find(is_users));
        let [top, own] = [top, own].map(|frame| {
            std::fmt::from_fn(move |f| match frame.and_then(|frame| Some((frame, frame.iseq()?))) {
                Some((frame, iseq)) => write!(f, "{}\t{}\t{}", iseq.name(), frame.owner(), optional(frame.line())),
                None => f.write_str("\t\t"),
            })
        });
        entry!(
            &mut line,
            "sample",
            time,
            key,
            address,
            optional(in_c.map(Sighting::owner)),
            optional(c_method),
            top,
            own,
            std::fmt::from_fn(|f| returns.iter().try_for_each(|address| write!(f, "{address} ")))
        );
    }
    if line.ends_with('\n') {
        journal::append(&line);
    }
}

fn remember(name: Id) -> u64 {
    let is_in = |slot: &AtomicU64| {
        slot.compare_exchange(0, name.bits(), Relaxed, Relaxed).err().is_none_or(|other| other == name.bits())
    };
    _ = NAMES.iter().any(is_in);
    name.bits()
}
