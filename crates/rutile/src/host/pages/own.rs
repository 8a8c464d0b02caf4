//! The pages of Rutile's own library.

use std::ffi::c_void;

use super::page_at;
use crate::host::LoadedFile;

/// Lets go of the pages of the library's file that it cannot write. Those that are used again come back as they are needed.
pub fn release_own_pages() {
    for segment in LoadedFile::holding(release_own_pages as _).into_iter().flat_map(LoadedFile::read_only_segments) {
        let start = page_at(segment.start);
        // SAFETY: nothing has written to these pages, so the file has all that they hold.
        unsafe { libc::madvise(start as *mut c_void, segment.end - start, libc::MADV_DONTNEED) };
    }
}
