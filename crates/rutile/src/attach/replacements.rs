//! Puts the replacements in place. One that cannot be is left out, and the program is only slower.

use std::ffi::CString;

use clap::Args;

use super::detours::{CodeEdit, jump_over, move_start, replace};
use super::image::{Found, Image};
use crate::host::fault;
use crate::host::pages::{FixedPages, ImportSlot};
use crate::runtime::replacements::{ALL, Link, LinkUse, Replacement};
use backend::patch;

/// The name that stands for every replacement.
const EVERY: &str = "all";

#[derive(Clone, Debug, Default, Args, PartialEq, Eq)]
pub struct Switches {
    /// Keep the VM's own functions in place of these replacements, or of all
    #[arg(long, value_name = "NAME,...", num_args = 0.., require_equals = true, value_delimiter = ',')]
    #[arg(default_missing_value = EVERY, value_parser = known_name)]
    no_replace: Vec<&'static str>,
}

fn known_name(typed: &str) -> Result<&'static str, String> {
    let names = || ALL.iter().map(|it| it.name).chain([EVERY]);
    let known = names().find(|name| name.eq_ignore_ascii_case(&typed.replace('_', "-")));
    known.ok_or_else(|| format!("the replacements are {}", names().collect::<Vec<_>>().join(", ")))
}

pub fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().flat_map(|replacement| replacement.links()).flat_map(|link| {
        let callers = if let LinkUse::Detoured(_, callers) = link.usage { callers } else { &[] };
        callers.iter().copied().chain([link.symbol.name])
    })
}

/// A replacement that has passed its check, and the imports that it takes over.
pub struct Ready {
    replacement: &'static Replacement,
    imports: Vec<(ImportSlot, usize)>,
}

impl Ready {
    /// # Safety
    /// Its edits must be in place.
    pub unsafe fn start(self) {
        // SAFETY: each function has the signature of the one that it replaces.
        let written = self.imports.into_iter().try_for_each(|(slot, ours)| unsafe { slot.lead_to(ours) });
        // SAFETY: all of it is now in place.
        let started = written.map(|()| unsafe { (self.replacement.start)() });
        _ = self.replacement.outcome.set(started.map_err(|error| format!("the system refused a change ({error})")));
    }
}

/// Checks each replacement, and adds the edits of those that pass.
pub fn prepare(image: &Image, switches: &Switches, pages: &mut FixedPages, edits: &mut Vec<CodeEdit>) -> Vec<Ready> {
    let mut prepare = |replacement: &'static Replacement| {
        if switches.no_replace.iter().any(|&name| name == replacement.name || name == EVERY) {
            return Err("it is turned off by --no-replace".into());
        }
        let is_gone = |name| replacement.dispensable.contains(&name) && image.find(name).is_err();
        let links = replacement.links().filter(|link| !is_gone(link.symbol.name));
        let bound: Vec<_> =
            links.map(|link| Ok((link, bind(image, replacement, link)?))).collect::<Result<_, String>>()?;
        // SAFETY: its links are bound, and the VM is as it was.
        let checked = vm::check::in_stillness(|| unsafe { (replacement.check)() });
        checked.map_err(|what| format!("this process's {what} is not as it needs"))?;
        let (mut own, mut imports) = (Vec::new(), Vec::new());
        for (link, original) in bound {
            match link.usage {
                LinkUse::Replaced(ours) if original.size == 0 => {
                    imports.extend(image.import_slots(link.symbol.name).map(|slot| (slot, ours())))
                }
                _ => own.extend(
                    lead(image, link, original, pages)
                        .ok_or(format!("this Ruby's {} cannot be patched", link.symbol.name))?,
                ),
            }
        }
        edits.extend(own);
        Ok(Ready { replacement, imports })
    };
    ALL.iter().filter_map(|it| prepare(it).map_err(|why| it.outcome.set(Err(why))).ok()).collect()
}

/// Finds what a link names. A function of another library has no size.
fn bind(image: &Image, replacement: &Replacement, link: &Link) -> Result<Found, String> {
    let name = link.symbol.name;
    let sole_clone =
        || image.versions(name).next().filter(|_| replacement.takes_clones && image.versions(name).count() == 1);
    let imported = || {
        let text = image.import_slots(name).next().and(CString::new(name).ok())?;
        // SAFETY: the name is a C string.
        let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, text.as_ptr()) } as usize;
        let found = Found { address, pointer: address, size: 0, is_function: true, is_unique: true };
        // An executable's stub can stand for the function, and would lead back to ours.
        (address != 0 && image.bytes(address, 1).is_none()).then_some(found)
    };
    let found = image.find(name).ok().or_else(sole_clone).or_else(imported);
    let found = found
        .filter(|it| it.is_unique && !fault::is_planted(name, "missing"))
        .ok_or_else(|| format!("this Ruby has no single {name}"))?;
    // SAFETY: the image has it under that name.
    unsafe { link.symbol.bind(found.pointer) };
    Ok(found)
}

/// The edits that lead the calls of `original` to ours.
fn lead(image: &Image, link: &Link, original: Found, pages: &mut FixedPages) -> Option<Vec<CodeEdit>> {
    match link.usage {
        LinkUse::Used => Some(Vec::new()),
        LinkUse::Replaced(ours) => Some(vec![replace(image, pages, &link.symbol, original, ours())?]),
        LinkUse::Screened(ours) => {
            let trampoline = move_start(image, pages, &link.symbol, original)?;
            Some(vec![jump_over(original, pages.add(|at| patch::screen(at, ours(), trampoline))?)?])
        }
        LinkUse::Detoured(ours, callers) => {
            let (ours, callers) = (pages.way_to(ours())?, callers.iter().flat_map(|name| image.versions(name)));
            let calls = callers.flat_map(|caller| image.calls_of(link.symbol.name, original.address, caller.extent()));
            calls.map(|call| Some((call.address, call.aimed_at(ours)?))).collect()
        }
    }
}

/// A line for each: its name, and after a colon why it is left out, if it is.
pub fn describe() -> String {
    let line = |replacement: &&Replacement| match replacement.outcome.get() {
        Some(Err(why)) => format!("{}: {why}\n", replacement.name),
        _ => format!("{}\n", replacement.name),
    };
    ALL.iter().map(line).collect()
}

/// How many calls each function of ours has finished by itself.
pub fn taken() -> impl Iterator<Item = (String, u64)> {
    let links =
        ALL.iter().flat_map(|replacement| replacement.links()).filter(|link| !matches!(link.usage, LinkUse::Used));
    links.map(|link| (link.symbol.name.into(), link.taken()))
}
