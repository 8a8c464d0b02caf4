//! Giving back the pages that starting and optimizing touch, and that a running program does not need.

unsafe extern "C" {
    /// The linker puts it at the start of the library.
    static __ehdr_start: libc::Elf64_Ehdr;
}

const PAGE: usize = 4096;

/// Lets go of the library's read-only pages. Those that are used again come back from the system's cache.
pub fn release_library() {
    let base = &raw const __ehdr_start;
    // SAFETY: the program headers are mapped with the file's header, and a page that cannot be written is the file's.
    unsafe {
        let segments = base.byte_add((*base).e_phoff as usize).cast::<libc::Elf64_Phdr>();
        // The headers' own page goes last, since reading them would bring it back.
        for segment in std::slice::from_raw_parts(segments, (*base).e_phnum.into()).iter().rev() {
            if segment.p_type == libc::PT_LOAD && segment.p_flags & libc::PF_W == 0 {
                let (start, slack) = (segment.p_vaddr as usize, segment.p_vaddr as usize % PAGE);
                let first = base.byte_add(start - slack).cast_mut().cast();
                libc::madvise(first, slack + segment.p_filesz as usize, libc::MADV_DONTNEED);
            }
        }
    }
}

/// Lets go of the pages that `malloc` holds free, the program's as well as ours. It can take milliseconds.
pub fn release_free_blocks() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it touches only memory that has been freed.
    unsafe {
        libc::malloc_trim(0)
    };
}
