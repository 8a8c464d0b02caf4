//! An ELF file on disk.

use std::error::Error;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::NativeEndian;
use object::elf::{self, FileHeader64, Rela64};
use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};

use crate::host::pages::{ImportSlot, page_size};

type Elf = FileHeader64<NativeEndian>;
pub const ENDIAN: NativeEndian = NativeEndian {};

pub struct ElfFile {
    pub path: PathBuf,
    bytes: Mmap,
}

impl ElfFile {
    pub fn open(path: &Path) -> Result<Self, Box<dyn Error>> {
        // SAFETY: an installed program or its debug file is replaced by renaming, and never written to.
        let file = Self { path: path.into(), bytes: unsafe { Mmap::map(&File::open(path)?) }? };
        file.symbols()?;
        Ok(file)
    }

    fn header(&self) -> object::Result<&Elf> {
        Elf::parse(&*self.bytes)
    }

    fn sections(&self) -> object::Result<SectionTable<'_, Elf>> {
        self.header()?.sections(ENDIAN, &self.bytes)
    }

    /// The full table, which is empty if it has been stripped.
    pub fn symbols(&self) -> object::Result<SymbolTable<'_, Elf>> {
        self.sections()?.symbols(ENDIAN, &self.bytes, elf::SHT_SYMTAB)
    }

    /// Stripping may also leave a table of only what is exported.
    pub fn has_hidden_symbols(&self) -> bool {
        self.symbols().is_ok_and(|table| table.iter().any(|it| it.is_local() && it.st_type() == elf::STT_FUNC))
    }

    /// The text that a symbol's name is an offset in.
    pub fn names(&self) -> object::Result<&[u8]> {
        self.sections()?.section(self.symbols()?.string_section())?.data(ENDIAN, &*self.bytes)
    }

    /// Where its sections go in memory. A debug file has the same ones, though they have no content there.
    pub fn layout(&self, wanted: fn(u32) -> bool) -> object::Result<Vec<Range<usize>>> {
        let loaded = self.sections()?.iter().filter(|it| it.sh_addr(ENDIAN) != 0 && wanted(it.sh_type(ENDIAN)));
        Ok(loaded.map(|it| it.sh_addr(ENDIAN) as usize..(it.sh_addr(ENDIAN) + it.sh_size(ENDIAN)) as usize).collect())
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        let (_, section) = self.sections().ok()?.section_by_name(ENDIAN, b".note.gnu.build-id")?;
        Some(section.notes(ENDIAN, &*self.bytes).ok()??.next().ok()??.desc())
    }

    /// The kind and the first word of each of its GNU properties.
    pub fn properties(&self) -> Option<Vec<(u32, u32)>> {
        let (_, section) = self.sections().ok()?.section_by_name(ENDIAN, b".note.gnu.property")?;
        let all = section.notes(ENDIAN, &*self.bytes).ok()??.next().ok()??.gnu_properties(ENDIAN)?.flatten();
        Some(all.filter_map(|property| Some((property.pr_type(), property.data_u32(ENDIAN).ok()?))).collect())
    }

    /// The name of its debug file.
    pub fn debug_link(&self) -> Option<&[u8]> {
        let (_, section) = self.sections().ok()?.section_by_name(ENDIAN, b".gnu_debuglink")?;
        section.data(ENDIAN, &*self.bytes).ok()?.split(|&byte| byte == 0).next()
    }

    /// The slots of the global offset table for each imported name that `wanted` knows.
    pub fn imports(
        &self,
        bias: usize,
        wanted: impl Fn(&[u8]) -> Option<&'static [u8]>,
    ) -> object::Result<Vec<(&'static [u8], ImportSlot)>> {
        let (file, sections) = (&*self.bytes, self.sections()?);
        let symbols = sections.symbols(ENDIAN, file, elf::SHT_DYNSYM)?;
        let tables = [&b".got"[..], b".got.plt"].map(|name| {
            let (_, table) = sections.section_by_name(ENDIAN, name)?;
            Some(table.sh_addr(ENDIAN)..table.sh_addr(ENDIAN) + table.sh_size(ENDIAN))
        });
        let segments = self.header()?.program_headers(ENDIAN, file)?;
        // The dynamic linker protects only the pages that end within that segment.
        let read_only = segments.iter().find(|it| it.p_type(ENDIAN) == elf::PT_GNU_RELRO).map_or(0..0, |it| {
            it.p_vaddr(ENDIAN)..(it.p_vaddr(ENDIAN) + it.p_memsz(ENDIAN)) & !(page_size() as u64 - 1)
        });
        let relocations = sections.iter().filter_map(|it| it.rela(ENDIAN, file).ok()?).flat_map(|(all, _)| all);
        let slot = |relocation: &Rela64<NativeEndian>| {
            let offset = relocation.r_offset(ENDIAN);
            tables.iter().flatten().find(|table| table.contains(&offset))?;
            let symbol = symbols.symbol(relocation.symbol(ENDIAN, false)?).ok()?;
            let name = wanted(symbols.symbol_name(ENDIAN, symbol).ok()?)?;
            Some((name, ImportSlot { address: bias + offset as usize, is_read_only: read_only.contains(&offset) }))
        };
        Ok(relocations.filter_map(slot).collect())
    }
}
