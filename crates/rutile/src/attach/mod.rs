//! Takes YJIT's seat in a running VM. Everything that can fail comes before the first change.

mod api;
mod classes;
mod crash;
mod detours;
mod hooks;
mod image;
mod jumps;
mod options;
mod reach;
mod replacements;
mod yjit;

use std::sync::OnceLock;

use crate::engine::{self, Engine};
use crate::entry;
use crate::host::pages::{FixedPages, ForeignPatch};
use crate::observe::stats::Detail;
use crate::observe::{self, Output};
use crate::runtime::helper;
use crate::tier1::heat;
use backend::link_frames;
use backend::patch::{Patch, Unpatchable};
use hooks::Need;
use image::Image;
use jumps::JumpSlots;
use options::Options;
use vm::abi::{RUBY_VERSION, YjitRecord};
use vm::check::{self, Witnesses};
use vm::pools::{self, Pools};
use vm::{VmLock, sys, version};

unsafe extern "C" {
    safe static ruby_api_version: [i32; 3];
}

/// `words` are the options, one on each line. The error gives the cause and the remedy, on one line.
fn attach(words: &str, witnesses: Witnesses) -> Result<(), String> {
    // Two threads may ask at once.
    static OUTCOME: OnceLock<Result<(), String>> = OnceLock::new();
    OUTCOME.get_or_init(|| take_seat(words, witnesses)).clone()
}

fn take_seat(words: &str, witnesses: Witnesses) -> Result<(), String> {
    // The checking build must not hide a fault. Otherwise, one leaves some code to the interpreter and says nothing.
    std::panic::set_hook(Box::new(|panic| {
        Detail::Failures.add(1);
        if cfg!(debug_assertions) {
            crate::host::report(format_args!("rutile: {panic}\n{}\n", std::backtrace::Backtrace::capture()));
            std::process::abort();
        }
    }));
    let Prepared { options: Options { settings, reports, .. }, engine, patch, jump_slots, replacements, pools } =
        std::panic::catch_unwind(|| prepare(words, witnesses)).unwrap_or_else(|_| Err(unfamiliar("a check failed")))?;
    vm::limit_memos(settings.memory_limit());
    crate::regexp::configure(settings.call_threshold, settings.memory_limit());

    let lock = VmLock::take();
    // SAFETY: other Ractors are stopped. Once YJIT's code is invalid and its data forgotten, nothing leads to it.
    unsafe {
        vm::yjit::vacate(&lock);
        let routines = engine.code.space.routine_addresses();
        entry::install(engine, settings);
        pools.into_iter().for_each(Pools::watch);
        jump_slots.lead_to_us().map_err(denied)?;
        patch.install().map_err(denied)?;
        replacements.into_iter().for_each(|replacement| replacement.start());
        // Whoever says when to compile does not want to wait for the rest.
        engine::settings().call_threshold.inspect(|_| vm::buffers::open());
        vm::yjit::occupy(&lock);
        yjit::start();
        observe::start(reports, routines);
        crash::sign_reports();
        engine::settings().selection.watch();
        heat::count_running_loops(&lock);
        if reports.stats == Some(Output::StandardError) {
            libc::atexit(print_stats);
        }
    }
    // Attaching has run much code that never runs again.
    crate::host::pages::release_own_pages();
    Ok(())
}

/// All that is needed to take the seat.
struct Prepared {
    options: Options,
    engine: Engine,
    patch: ForeignPatch,
    jump_slots: JumpSlots,
    replacements: Vec<replacements::Ready>,
    pools: Option<Pools>,
}

fn prepare(words: &str, witnesses: Witnesses) -> Result<Prepared, String> {
    let [major, minor, _] = ruby_api_version;
    if [major, minor] != RUBY_VERSION {
        return Err(format!("its library was built for another Ruby than {major}.{minor}; run `gem pristine rutile`"));
    }
    let lists = [sys::SYMBOLS, version::SYMBOLS, helper::SYMBOLS, check::SYMBOLS, check::VERSION_SYMBOLS];
    let (symbols, hooks) = (lists.into_iter().flatten().filter(|symbol| symbol.exists), hooks::all());
    let names = symbols.clone().map(|symbol| symbol.name).chain(hooks.iter().map(|hook| hook.name));
    let optional = [&crash::DESCRIPTION, &vm::METHOD_ENTRY_AT];
    let names = names.chain(optional.map(|symbol| symbol.name));
    // The other options must wait for YJIT's flags, which only the image shows.
    let Options { debug_file, .. } = Options::parse_words(words.lines())?;
    let names = names.chain(detours::names()).chain(jumps::names()).chain(replacements::names());
    let image = Image::read(names, debug_file.as_deref())?;
    for symbol in symbols.copied().chain(optional.into_iter().filter(|symbol| image.find(symbol.name).is_ok())) {
        // SAFETY: the image has it under that name.
        unsafe { symbol.bind(image.find(symbol.name)?.pointer) };
    }
    let jump_slots = JumpSlots::find(&image);
    // SAFETY: `Witnesses.attach` is the only caller of `Native.attach`.
    unsafe { check::layout(witnesses, jump_slots.most_excess()) }
        .map_err(|what| unfamiliar(&format!("its {what} differs")))?;

    // SAFETY: the symbol is that long, and nothing has been replaced yet.
    let flags = image.yjit_flags.and_then(|found| unsafe { YjitRecord::read(found.address, found.size) });
    let flags = flags.as_ref().map(yjit::flags::as_options).unwrap_or_default();
    let options = Options::parse_words(flags.iter().map(String::as_str).chain(words.lines()))?;
    options.reports.perf.then(link_frames);
    let engine = entry::new_engine(&options.settings).map_err(denied)?;
    let mut pages = FixedPages::near(vm::sys::symbol::rb_vm_exec.address()).map_err(denied)?;
    let mut edits = detours::prepare(&image, &mut pages);
    for hook in &hooks {
        let original = match image.find(hook.name) {
            Err(_) if hook.need != Need::Always => continue,
            found => found?,
        };
        // A linker may fold functions with the same code into one.
        let is_shared = image
            .aliases(original)
            .any(|name| hooks.iter().all(|other| other.name != name || other.function != hook.function));
        let way = pages.way_to(hook.function).ok_or(Unpatchable::OutOfReach);
        match way.and_then(|way| Patch::over_function(original.extent(), way)) {
            Ok(jump) if !is_shared => edits.push((original.address, jump.0.into())),
            Err(Unpatchable::OutOfReach) if !is_shared => return Err(unfamiliar("its code is out of reach")),
            _ if hook.need == Need::IfPossible => {}
            _ => return Err(unfamiliar(&format!("{} cannot be replaced", hook.name))),
        }
    }
    let replacements = replacements::prepare(&image, &options.switches, &mut pages, &mut edits);
    pages.seal().map_err(denied)?;
    // SAFETY: each edit replaces a call, or the start of a function that is long enough, with one of the same signature.
    let patch =
        unsafe { ForeignPatch::prepare(edits.iter().map(|(address, jump)| (*address, &jump[..]))) }.map_err(denied)?;
    let parameters = image.find(pools::SYMBOL).ok().filter(|_| vm::abi::POOLS_CREEP && !options.settings.no_gc_tuning);
    // SAFETY: the symbol is that long, and is a variable.
    let pools = parameters.and_then(|found| unsafe { Pools::find(found.address, found.size) });
    Ok(Prepared { options, engine, patch, jump_slots, replacements, pools })
}

fn unfamiliar(detail: &str) -> String {
    format!("this build of Ruby is not one that Rutile knows ({detail}); use one that `rutile doctor` lists")
}

fn denied(error: std::io::Error) -> String {
    if error.kind() == std::io::ErrorKind::AddrNotAvailable {
        return "no addresses are free near Ruby's own code; start Rutile earlier in the program".into();
    }
    format!("the system refused executable memory ({error}); allow this process to map it")
}

fn summary() -> String {
    observe::summary(&engine::try_read(Engine::metadata_by_kind).unwrap_or_default())
}

extern "C" fn print_stats() {
    crate::host::report(format_args!("{}", summary()));
}
