//! `--perf`: the map from which Linux's `perf` names generated code.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use super::{Compiled, Piece};

/// The file, and how much this process has written to it. Nobody waits for the lock, so a fork cannot leave one stuck.
static MAP: Mutex<Option<(File, usize)>> = Mutex::new(None);

pub fn start(routines: Range<usize>) {
    begin(line(routines.start, routines.len(), "[rutile] shared routines").as_bytes());
    // SAFETY: the library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(inherit)) };
}

pub fn compiled(Compiled { iseq, pc, piece, address, bytes, .. }: Compiled<'_>) {
    let tier = if matches!(piece, Piece::Region(_)) { 2 } else { 1 };
    add(address, bytes.len(), &format!("[tier {tier}] {}", iseq.describe(pc)));
}

pub fn add(address: usize, size: usize, name: &str) {
    if let Ok(Some((file, length))) = MAP.try_lock().as_deref_mut()
        && size != 0
    {
        *length += file.write(line(address, size, name).as_bytes()).unwrap_or(0);
    }
}

fn line(address: usize, size: usize, name: &str) -> String {
    format!("{address:x} {size:x} {}\n", super::one_line(name))
}

/// A child has its parent's code, so its map starts as a copy.
extern "C" fn inherit() {
    if let Some((file, length)) = MAP.try_lock().ok().and_then(|mut map| map.take()) {
        let mut lines = vec![0; length];
        begin(file.read_exact_at(&mut lines, 0).map_or(&[], |()| &lines));
    }
}

/// The folder is shared, so what is at that path is never written through.
fn begin(lines: &[u8]) {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let create = || -> io::Result<File> {
        _ = std::fs::remove_file(&path);
        let mut file = File::create_new(&path)?;
        file.write_all(lines).map(|()| file)
    };
    match create() {
        Ok(file) => _ = MAP.try_lock().map(|mut map| *map = Some((file, lines.len()))),
        Err(error) => crate::host::report(format_args!("rutile: cannot write {path}: {error}\n")),
    }
}
