//! The files that the dynamic linker has loaded.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// A program or a library that is never unloaded.
#[derive(Clone, Copy)]
pub struct LoadedFile {
    name: &'static CStr,
    /// How far it was moved as it was loaded.
    pub bias: usize,
    headers: &'static [libc::Elf64_Phdr],
}

impl LoadedFile {
    /// The one that has this function, which Rutile's own code refers to.
    pub fn holding(function: *const ()) -> Option<Self> {
        type Search = (usize, Option<LoadedFile>);
        unsafe extern "C" fn visit(file: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
            // SAFETY: the dynamic linker describes one file, with that many headers, and passes on the search below.
            let (file, (address, found)) = unsafe {
                let libc::dl_phdr_info { dlpi_name, dlpi_addr, dlpi_phdr, dlpi_phnum, .. } = *file;
                let headers = std::slice::from_raw_parts(dlpi_phdr, dlpi_phnum.into());
                let file = LoadedFile { name: CStr::from_ptr(dlpi_name), bias: dlpi_addr as usize, headers };
                (file, &mut *search.cast::<Search>())
            };
            *found = Some(file).filter(|file| file.read_only_segments().any(|segment| segment.contains(address)));
            found.is_some().into()
        }
        let mut search: Search = (function.addr(), None);
        // SAFETY: `visit` takes such a search.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        search.1
    }

    pub fn path(self) -> io::Result<PathBuf> {
        // Some dynamic linkers name the program as it was typed.
        // SAFETY: it only reads the process's auxiliary vector.
        let is_program = self.headers.as_ptr().addr() == unsafe { libc::getauxval(libc::AT_PHDR) } as usize;
        if is_program { std::env::current_exe() } else { Ok(OsStr::from_bytes(self.name.to_bytes()).into()) }
    }

    pub fn read_only_segments(self) -> impl Iterator<Item = Range<usize>> {
        let headers = self.headers.iter().filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_W == 0);
        headers.map(move |it| self.bias + it.p_vaddr as usize..self.bias + (it.p_vaddr + it.p_memsz) as usize)
    }
}
