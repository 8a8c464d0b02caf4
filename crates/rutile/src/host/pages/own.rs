//! The pages of Rutile's own library.

use std::ffi::{c_int, c_void};

use super::page_at;

/// Lets go of the pages of the library's file that it cannot write. Those that are used again come back as they are needed.
pub fn release_own_pages() {
    unsafe extern "C" fn visit(file: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the dynamic linker describes one file, with that many headers.
        let (bias, headers) =
            unsafe { ((*file).dlpi_addr, std::slice::from_raw_parts((*file).dlpi_phdr, (*file).dlpi_phnum.into())) };
        let read_only = headers.iter().filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_W == 0);
        let segments = read_only.map(|it| (bias + it.p_vaddr) as usize..(bias + it.p_vaddr + it.p_memsz) as usize);
        let is_ours = segments.clone().any(|segment| segment.contains(&(release_own_pages as *const () as usize)));
        for segment in segments.filter(|_| is_ours) {
            let start = page_at(segment.start);
            // SAFETY: nothing has written to these pages, so the file has all that they hold.
            unsafe { libc::madvise(start as *mut c_void, segment.end - start, libc::MADV_DONTNEED) };
        }
        is_ours.into()
    }
    // SAFETY: `visit` needs no data.
    unsafe { libc::dl_iterate_phdr(Some(visit), std::ptr::null_mut()) };
}
