//! The symbols of the file that holds the VM, the hidden ones included.

mod debug_file;
mod file;
#[cfg(test)]
mod tests;

use std::io;
use std::ops::Range;
use std::path::Path;

use object::elf::{SHT_PROGBITS, STT_FUNC, STT_OBJECT};
use object::read::elf::Sym;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{denied, unfamiliar};
use crate::attach::api::rb_define_module;
use crate::host::LoadedFile;
use crate::host::pages::{FixedPages, ImportSlot};
use backend::patch::{ForeignCall, calls_in, jump_between, lacks_landing_pad};
use file::{ENDIAN, ElfFile};
use vm::pools;

/// A function that is sure to be in the VM's image, and exported.
const ANCHOR: &str = "rb_define_module";

#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub address: usize,
    /// What a pointer to it must hold: the address, or that of a jump to a function that takes only direct calls.
    pub pointer: usize,
    pub size: usize,
    pub is_function: bool,
    /// Static functions of different source files can share a name.
    pub is_unique: bool,
}

impl Found {
    pub fn extent(self) -> Range<usize> {
        self.address..self.address + self.size
    }
}

#[derive(Default)]
pub struct Image {
    symbols: FxHashMap<&'static [u8], Option<Found>>,
    /// What a C compiler has made of those functions, under their names with a suffix.
    clones: Vec<(&'static [u8], Found)>,
    /// The words through which it calls those that another library defines, or could.
    imports: Vec<(&'static [u8], ImportSlot)>,
    /// The functions that start where one of the JITs' does.
    folded: Vec<(usize, String)>,
    /// Where its code and data were loaded.
    sections: Vec<Range<usize>>,
    /// A compiler may leave YJIT's options no symbol. Rutile starts even so.
    pub yjit_flags: Option<Found>,
}

/// The first bytes of a name, which rule out most symbols without a search for where their names end. A shorter
/// name is found only among the imports.
fn prefix(name: &[u8]) -> Option<u64> {
    name.first_chunk().map(|&[a, b, c, d, e, f]| u64::from_le_bytes([a, b, c, d, e, f, 0, 0]))
}

/// The name in the source, and whether the symbol is a clone, which may take other arguments.
///
/// Optimizing at link time adds a suffix to a static name that another unit comes to use. Any other marks a clone.
fn source_name(symbol: &[u8]) -> (&[u8], bool) {
    let mut parts = symbol.split(|&byte| byte == b'.');
    let name = parts.next().unwrap_or(symbol);
    (name, parts.any(|part| !matches!(part, b"llvm" | b"lto_priv") && !part.iter().all(u8::is_ascii_digit)))
}

impl Image {
    /// Looks up `names`. `debug_file` is what the user has said of where a stripped Ruby's symbols are.
    pub fn read(names: impl Iterator<Item = &'static str>, debug_file: Option<&Path>) -> Result<Self, String> {
        let anchor = rb_define_module as *const ();
        let loaded = LoadedFile::holding(anchor).ok_or_else(|| unfamiliar("no file holds the VM"))?;
        let path = loaded.path().map_err(|error| format!("cannot find Ruby's own file ({error}); mount /proc"))?;
        let changed = || format!("{} has changed since it was loaded; restart the program", path.display());
        let unreadable = |error: &dyn std::fmt::Display| match path.try_exists() {
            Ok(false) => changed(),
            _ => format!("cannot read {} ({error}); make it readable", path.display()),
        };
        let own = ElfFile::open(&path).map_err(|error| unreadable(&error))?;
        let apart = (!own.has_hidden_symbols()).then(|| debug_file::find(&own, debug_file)).transpose()?;

        let symbols = names.chain([ANCHOR, pools::SYMBOL]).map(|name| (name.as_bytes(), None)).collect();
        let mut image = Self { symbols, ..Self::default() };
        let scanned = image.scan_code(&own, loaded.bias);
        scanned
            .and_then(|()| image.scan_symbols(apart.as_ref().unwrap_or(&own), loaded.bias))
            .map_err(|error| unreadable(&error))?;
        image.find(ANCHOR).ok().filter(|found| found.address == anchor.addr()).ok_or_else(changed)?;
        image.bridge_unpadded(&own.properties().unwrap_or_default()).map_err(denied)?;
        Ok(image)
    }

    /// Gives each function that lacks a landing pad a pointer that needs none.
    fn bridge_unpadded(&mut self, properties: &[(u32, u32)]) -> io::Result<()> {
        let all = self.symbols.values_mut().flatten().chain(self.clones.iter_mut().map(|(_, found)| found));
        // SAFETY: a function of the loaded file is readable.
        let code = |it: &Found| unsafe { std::slice::from_raw_parts(it.address as *const u8, it.size) };
        let unpadded: Vec<_> = all.filter(|it| it.is_function && lacks_landing_pad(code(it), properties)).collect();
        let Some(first) = unpadded.first() else { return Ok(()) };
        let mut pages = FixedPages::near(first.address)?;
        for found in unpadded {
            let jump = |at| Some(jump_between(at, found.address)?.into());
            found.pointer = pages.add(jump).ok_or(io::ErrorKind::OutOfMemory)?;
        }
        pages.seal()
    }

    fn scan_code(&mut self, file: &ElfFile, bias: usize) -> object::Result<()> {
        let sections = file.layout(|kind| kind == SHT_PROGBITS)?;
        self.sections = sections.into_iter().map(|it| bias + it.start..bias + it.end).collect();
        self.imports = file.imports(bias, |name| self.symbols.get_key_value(name).map(|it| *it.0))?;
        Ok(())
    }

    fn scan_symbols(&mut self, file: &ElfFile, bias: usize) -> object::Result<()> {
        let (table, names) = (file.symbols()?, file.names()?);
        let address = |symbol: &object::elf::Sym64<_>| bias + symbol.st_value(ENDIAN) as usize;
        let wanted: FxHashSet<_> = self.symbols.keys().filter_map(|name| prefix(name)).collect();

        let mut replaceable = FxHashSet::default();
        for symbol in table.iter().filter(|symbol| !symbol.is_undefined(ENDIAN)) {
            let start = names.get(symbol.st_name(ENDIAN) as usize..).unwrap_or_default();
            let place = |is_unique| Found {
                address: address(symbol),
                pointer: address(symbol),
                size: symbol.st_size(ENDIAN) as usize,
                is_function: symbol.st_type() == STT_FUNC,
                is_unique,
            };
            if prefix(start).is_some_and(|prefix| wanted.contains(&prefix)) {
                let whole = table.symbol_name(ENDIAN, symbol)?;
                let (name, is_clone) = source_name(whole);
                let Some((&name, &earlier)) = self.symbols.get_key_value(name) else { continue };
                if is_clone {
                    self.clones.extend((!whole.ends_with(b".cold")).then(|| (name, place(true))));
                    continue;
                }
                let is_unique = earlier.is_none_or(|it| it.is_unique && it.address == address(symbol));
                self.symbols.insert(name, Some(place(is_unique)));
                replaceable
                    .extend(name.get(4..).is_some_and(|rest| rest.starts_with(b"jit_")).then(|| address(symbol)));
            } else if symbol.st_type() == STT_OBJECT
                && symbol.st_size(ENDIAN) as usize == size_of::<vm::abi::YjitRecord>()
                && memchr::memmem::find(table.symbol_name(ENDIAN, symbol)?, vm::yjit::RECORD_SYMBOL).is_some()
            {
                self.yjit_flags = Some(place(true));
            }
        }
        for symbol in table.iter().filter(|it| it.st_type() == STT_FUNC && replaceable.contains(&address(it))) {
            let (name, _) = source_name(table.symbol_name(ENDIAN, symbol)?);
            self.folded.push((address(symbol), String::from_utf8_lossy(name).into_owned()));
        }
        Ok(())
    }

    pub fn find(&self, name: &str) -> Result<Found, String> {
        self.symbols.get(name.as_bytes()).copied().flatten().ok_or_else(|| unfamiliar(&format!("it lacks {name}")))
    }

    /// The function of this name, and each of its clones.
    pub fn versions(&self, name: &str) -> impl Iterator<Item = Found> {
        let clones = self.clones.iter().filter(move |it| it.0 == name.as_bytes()).map(|it| it.1);
        self.find(name).ok().into_iter().chain(clones)
    }

    pub fn import_slots(&self, name: &str) -> impl Iterator<Item = ImportSlot> {
        self.imports.iter().filter(move |it| it.0 == name.as_bytes()).map(|it| it.1)
    }

    /// What was loaded at `address`, which may be any number.
    pub fn bytes(&self, address: usize, size: usize) -> Option<&[u8]> {
        let is_inside = self.sections.iter().any(|section| section.contains(&address) && size <= section.end - address);
        // SAFETY: a loaded section stays readable.
        is_inside.then(|| unsafe { std::slice::from_raw_parts(address as *const u8, size) })
    }

    /// The calls within `caller` of the function that has this name and address.
    pub fn calls_of(&self, name: &str, function: usize, caller: Range<usize>) -> impl Iterator<Item = ForeignCall> {
        let code = self.bytes(caller.start, caller.len()).unwrap_or_default();
        calls_in(code, caller.start).filter(move |&call| self.leads_to(call, name, function))
    }

    fn leads_to(&self, call: ForeignCall, name: &str, function: usize) -> bool {
        if call.is_indirect {
            // The dynamic linker may leave the word unset until the first call.
            return self.import_slots(name).any(|slot| slot.address == call.target)
                || self.bytes(call.target, size_of::<usize>()) == Some(&function.to_ne_bytes());
        }
        let onward = || ForeignCall::of_stub(self.bytes(call.target, ForeignCall::STUB_SIZE)?, call.target);
        call.target == function || onward().is_some_and(|jump| self.leads_to(jump, name, function))
    }

    /// Every name of one of the JITs' functions.
    pub fn aliases(&self, function: Found) -> impl Iterator<Item = &str> {
        self.folded.iter().filter(move |(address, _)| *address == function.address).map(|(_, name)| name.as_str())
    }
}
