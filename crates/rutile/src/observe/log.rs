//! `--log`: a line for each piece of code that is compiled, and for each event that throws some away.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::sync::Mutex;
use std::time::UNIX_EPOCH;

use super::{Change, Compiled, Output, Piece};
use vm::{Iseq, Pc};

/// How many entries are kept for `RubyVM::YJIT.log`.
const KEPT: usize = 1024;

struct Log {
    output: Option<Box<dyn Write + Send>>,
    /// Seconds since the epoch, and a message.
    recent: VecDeque<(f64, String)>,
}

/// No thread lets go of its Ractor while it holds this, so a fork never finds it held.
static LOG: Mutex<Log> = Mutex::new(Log { output: None, recent: VecDeque::new() });

pub fn start(output: Output) {
    let Ok(mut log) = LOG.lock() else { return };
    match output {
        Output::Quiet => {}
        Output::StandardError => log.output = Some(Box::new(std::io::stderr())),
        Output::File(path) => match File::options().create(true).append(true).open(path) {
            Ok(file) => log.output = Some(Box::new(file)),
            Err(error) => crate::host::report(format_args!("rutile: cannot write the log to {path}: {error}\n")),
        },
    }
}

pub fn compiled(Compiled { iseq, pc, piece, bytes, .. }: Compiled<'_>) {
    if !matches!(piece, Piece::Glue(_)) {
        add(format!("compiled {} {} (index: {}, bytes: {})", piece.kind(), iseq.describe(pc), pc.0, bytes.len()));
    }
}

pub fn invalidated(culprit: Option<(Iseq, Pc)>, change: Change, count: u64) {
    let culprit = culprit.map_or("the VM".into(), |(iseq, pc)| iseq.describe(pc).to_string());
    add(format!("invalidated {count} by {culprit}: {}", change.explain()));
}

fn add(message: String) {
    let (now, message) = (UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64(), super::one_line(&message));
    let Ok(mut log) = LOG.lock() else { return };
    // In one write, so that forked processes can share a file.
    log.output.iter_mut().for_each(|output| _ = output.write_all(format!("{now:.6}: {message}\n").as_bytes()));
    if log.recent.len() == KEPT {
        log.recent.pop_front();
    }
    log.recent.push_back((now, message));
}

pub fn recent() -> VecDeque<(f64, String)> {
    LOG.lock().map(|log| log.recent.clone()).unwrap_or_default()
}
