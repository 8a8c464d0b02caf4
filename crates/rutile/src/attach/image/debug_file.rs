//! Finds the symbols of a stripped Ruby, where a debugger would look on this machine.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::file::ElfFile;

/// Where distributions install debug files.
const SYSTEM_FOLDER: &str = "/usr/lib/debug";

/// `named` is the debug file, or a folder to look in as in the system's.
pub fn find(stripped: &ElfFile, named: Option<&Path>) -> Result<ElfFile, String> {
    let ruby = stripped.path.display();
    let refuse = |path: &Path, why: String| {
        format!("{ruby} is stripped, and {} {why}; give --debug-file that of this very build", path.display())
    };
    if let Some(path) = named.filter(|path| !path.is_dir()) {
        return open_for(stripped, path).map_err(|why| refuse(path, why));
    }
    let folder = named.unwrap_or(Path::new(SYSTEM_FOLDER));
    let mut refusal = None;
    for path in places(stripped, folder).into_iter().filter(|path| path.is_file() && *path != stripped.path) {
        match open_for(stripped, &path) {
            Ok(file) => return Ok(file),
            Err(why) => _ = refusal.get_or_insert_with(|| refuse(&path, why)),
        }
    }
    Err(refusal.unwrap_or_else(|| {
        format!(
            "{ruby} is stripped, and has no debug file in {}; use a Ruby that is not, \
             or install that file or name it with --debug-file",
            folder.display()
        )
    }))
}

fn places(stripped: &ElfFile, folder: &Path) -> Vec<PathBuf> {
    let mut places = Vec::new();
    if let Some([first, rest @ ..]) = stripped.build_id() {
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        places.push(folder.join(format!(".build-id/{first:02x}/{rest}.debug")));
    }
    let path = stripped.path.canonicalize().unwrap_or_default();
    if let Some((name, own)) = stripped.debug_link().map(OsStr::from_bytes).zip(path.parent()) {
        let mirrored = folder.join(own.strip_prefix("/").unwrap_or(own));
        places.extend([own, &own.join(".debug"), &mirrored, folder].map(|folder| folder.join(name)));
    }
    places
}

/// The symbols of another build would have Rutile patch the wrong code.
fn open_for(stripped: &ElfFile, path: &Path) -> Result<ElfFile, String> {
    let file = ElfFile::open(path).map_err(|error| format!("cannot be read ({error})"))?;
    if file.build_id() != stripped.build_id() || file.layout(|_| true) != stripped.layout(|_| true) {
        return Err("is of another build".into());
    }
    if file.has_hidden_symbols() { Ok(file) } else { Err("is stripped too".into()) }
}
