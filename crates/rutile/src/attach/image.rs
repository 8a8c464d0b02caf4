//! The symbols of the file that holds the VM, the hidden ones included.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::Endianness;
use object::elf::{FileHeader64, PT_GNU_RELRO, Rela64, SHT_DYNSYM, SHT_PROGBITS, SHT_SYMTAB, STT_FUNC, STT_OBJECT};
use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym};
use rustc_hash::{FxHashMap, FxHashSet};

use super::unfamiliar;
use crate::attach::api::rb_define_module;
use crate::host::pages::{ImportSlot, page_size};
use vm::pools;

/// A function that is sure to be in the VM's image, and exported.
const ANCHOR: &str = "rb_define_module";

#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub address: usize,
    pub size: usize,
    /// Static functions of different source files can share a name.
    pub is_unique: bool,
}

impl Found {
    pub fn extent(self) -> std::ops::Range<usize> {
        self.address..self.address + self.size
    }
}

pub struct Image {
    symbols: FxHashMap<&'static [u8], Option<Found>>,
    /// What a C compiler has made of those functions, under their names with a suffix.
    clones: Vec<(&'static [u8], Found)>,
    /// The words through which it calls those that another library defines.
    imports: Vec<(&'static [u8], ImportSlot)>,
    /// The functions that start where one of the JITs' does.
    folded: Vec<(usize, String)>,
    /// Where its code and data were loaded.
    sections: Vec<std::ops::Range<usize>>,
    /// A compiler may leave YJIT's options no symbol. Rutile starts even so.
    pub yjit_flags: Option<Found>,
}

/// The start of the dynamic linker's `link_map`.
#[repr(C)]
struct LinkMap {
    bias: usize,
    path: *const c_char,
}

/// The file that holds `address`, and how far it was moved as it was loaded.
fn loaded_file(address: usize) -> Option<(PathBuf, usize)> {
    const RTLD_DL_LINKMAP: i32 = 2;
    let (mut info, mut map) = (std::mem::MaybeUninit::uninit(), std::ptr::null_mut::<LinkMap>());
    // SAFETY: both outputs are writable. On success, `map` points to the linker's record, whose path is a C string.
    let (path, bias) = unsafe {
        let found = libc::dladdr1(address as *const _, info.as_mut_ptr(), (&raw mut map).cast(), RTLD_DL_LINKMAP) != 0;
        found.then(|| (CStr::from_ptr((*map).path).to_bytes(), (*map).bias))?
    };
    Some((if path.is_empty() { std::env::current_exe().ok()? } else { OsStr::from_bytes(path).into() }, bias))
}

/// The first bytes of a name, which rule out most symbols without a search for where their names end. A shorter
/// name is found only among the imports.
fn prefix(name: &[u8]) -> Option<u64> {
    name.first_chunk().map(|&[a, b, c, d, e, f]| u64::from_le_bytes([a, b, c, d, e, f, 0, 0]))
}

/// The slots of the global offset table for each imported name that `wanted` knows.
fn imports(
    file: &[u8],
    sections: &SectionTable<FileHeader64<Endianness>>,
    bias: usize,
    wanted: impl Fn(&[u8]) -> Option<&'static [u8]>,
) -> object::Result<Vec<(&'static [u8], ImportSlot)>> {
    let header = FileHeader64::<Endianness>::parse(file)?;
    let endian = header.endian()?;
    let symbols = sections.symbols(endian, file, SHT_DYNSYM)?;
    let tables = [&b".got"[..], b".got.plt"].map(|name| {
        sections
            .section_by_name(endian, name)
            .map(|(_, it)| it.sh_addr(endian)..it.sh_addr(endian) + it.sh_size(endian))
    });
    let relro = header.program_headers(endian, file)?.iter().find(|it| it.p_type(endian) == PT_GNU_RELRO);
    // The dynamic linker protects only the pages that end within that segment.
    let read_only = relro
        .map_or(0..0, |it| it.p_vaddr(endian)..(it.p_vaddr(endian) + it.p_memsz(endian)) & !(page_size() as u64 - 1));
    let relocations = sections.iter().filter_map(|it| it.rela(endian, file).ok()?).flat_map(|(all, _)| all);
    let slot = |relocation: &Rela64<Endianness>| {
        let offset =
            Some(relocation.r_offset(endian)).filter(|it| tables.iter().flatten().any(|table| table.contains(it)))?;
        let symbol = symbols.symbol(relocation.symbol(endian, false)?).ok().filter(|it| it.is_undefined(endian))?;
        let name = wanted(symbols.symbol_name(endian, symbol).ok()?)?;
        Some((name, ImportSlot { address: bias + offset as usize, is_read_only: read_only.contains(&offset) }))
    };
    Ok(relocations.filter_map(slot).collect())
}

impl Image {
    /// Looks up `names`.
    pub fn read(names: impl Iterator<Item = &'static str>) -> Result<Self, String> {
        let anchor = rb_define_module as *const () as usize;
        let (path, bias) = loaded_file(anchor).ok_or_else(|| unfamiliar("no file holds the VM"))?;
        let symbols = names.chain([ANCHOR, pools::SYMBOL]).map(|name| (name.as_bytes(), None)).collect();
        let mut image = Self {
            symbols,
            clones: Vec::new(),
            imports: Vec::new(),
            folded: Vec::new(),
            sections: Vec::new(),
            yjit_flags: None,
        };
        image
            .scan(&path, bias)
            .map_err(|error| format!("cannot read {} ({error}); make it readable", path.display()))?;
        match image.find(ANCHOR) {
            Ok(found) if found.address == anchor => Ok(image),
            Ok(_) => Err(format!("{} has changed since it was loaded; restart the program", path.display())),
            Err(_) => Err(format!(
                "{} is stripped of its symbols; use a Ruby that is not, such as ruby-build's",
                path.display()
            )),
        }
    }

    fn scan(&mut self, path: &Path, bias: usize) -> Result<(), Box<dyn std::error::Error>> {
        // SAFETY: the loader has mapped the same file, so whoever truncates it ends the process either way.
        let file = unsafe { memmap2::Mmap::map(&std::fs::File::open(path)?) }?;
        let header = FileHeader64::<Endianness>::parse(&*file)?;
        let endian = header.endian()?;
        let sections = header.sections(endian, &*file)?;
        let table = sections.symbols(endian, &*file, SHT_SYMTAB)?;
        let loaded = sections.iter().filter(|it| it.sh_addr(endian) != 0 && it.sh_type(endian) == SHT_PROGBITS);
        let spans = loaded.map(|it| (bias + it.sh_addr(endian) as usize, it.sh_size(endian) as usize));
        self.sections = spans.map(|(start, size)| start..start + size).collect();
        let address = |symbol: &object::elf::Sym64<_>| bias + symbol.st_value(endian) as usize;

        if table.is_empty() {
            return Ok(());
        }
        let names = sections.section(table.string_section())?.data(endian, &*file)?;
        let wanted: FxHashSet<_> = self.symbols.keys().filter_map(|name| prefix(name)).collect();

        let mut replaceable = Vec::new();
        for symbol in table.iter().filter(|symbol| !symbol.is_undefined(endian)) {
            let start = names.get(symbol.st_name(endian) as usize..).unwrap_or_default();
            let place =
                |is_unique| Some(Found { address: address(symbol), size: symbol.st_size(endian) as usize, is_unique });
            if prefix(start).is_some_and(|prefix| wanted.contains(&prefix)) {
                let name = table.symbol_name(endian, symbol)?;
                if let Some(dot) = memchr::memchr(b'.', name).filter(|_| !name.ends_with(b".cold")) {
                    self.clones
                        .extend(self.symbols.get_key_value(&name[..dot]).map(|(&name, _)| name).zip(place(true)));
                }
                let Some(found) = self.symbols.get_mut(name) else { continue };
                *found = place(found.is_none_or(|it| it.is_unique && it.address == address(symbol)));
                replaceable
                    .extend(name.get(4..).is_some_and(|rest| rest.starts_with(b"jit_")).then(|| address(symbol)));
            } else if symbol.st_type() == STT_OBJECT
                && symbol.st_size(endian) as usize == size_of::<vm::abi::YjitRecord>()
            {
                let is_it = memchr::memmem::find(table.symbol_name(endian, symbol)?, vm::yjit::RECORD_SYMBOL).is_some();
                self.yjit_flags = place(true).filter(|_| is_it).or(self.yjit_flags);
            }
        }
        self.imports = imports(&file, &sections, bias, |name| self.symbols.get_key_value(name).map(|it| *it.0))?;
        let replaceable = FxHashSet::from_iter(replaceable);
        for symbol in table.iter().filter(|it| it.st_type() == STT_FUNC && replaceable.contains(&address(it))) {
            self.folded
                .push((address(symbol), String::from_utf8_lossy(table.symbol_name(endian, symbol)?).into_owned()));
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

    /// Every name of one of the JITs' functions.
    pub fn aliases(&self, function: Found) -> impl Iterator<Item = &str> {
        self.folded.iter().filter(move |(address, _)| *address == function.address).map(|(_, name)| name.as_str())
    }
}
