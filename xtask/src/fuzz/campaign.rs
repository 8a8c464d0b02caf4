//! An ordinary run: compares each program, and shrinks and saves those that fail.

use std::fs;
use std::mem::discriminant;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use super::judge::{Difference, Engine, Judge, Setup};
use super::seeds::Seeds;
use super::server::{Ending, Work};
use super::tally::Tally;
use super::{Options, generate, shrink};
use crate::project;

const PROGRESS_EVERY: u64 = 2000;

pub fn run(setup: &Setup, options: &Options, seeds: &Seeds) -> Result<()> {
    let (start, spent_before) = (Instant::now(), processor_time()?);
    let [programs, failures] = [0; 2].map(AtomicU64::new);
    let tally = Mutex::new(Tally::new(setup.library.reachable(&setup.ruby)?));
    seeds.each(setup, |judge, seed| {
        match check(judge, options, seed)? {
            Verdict::Agrees(runs) => {
                let mut tally = tally.lock().expect("no worker panics while it holds the tally");
                runs.iter().for_each(|(engine, work)| tally.add(*engine, generate::is_stressed(seed), work));
            }
            Verdict::Fails(report) => {
                println!("seed {seed}: {report}\n");
                failures.fetch_add(1, Relaxed);
            }
        }
        let done = programs.fetch_add(1, Relaxed) + 1;
        if done.is_multiple_of(PROGRESS_EVERY) {
            eprintln!("{done} of {} programs, {} s", options.count, start.elapsed().as_secs());
        }
        let enough = failures.load(Relaxed) >= options.max_failures.get() as u64;
        Ok(if enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;

    let [programs, failures] = [programs, failures].map(AtomicU64::into_inner);
    let tally = tally.into_inner().expect("no worker panicked");
    let (agreed, seconds) = (programs - failures, start.elapsed().as_secs_f64());
    let each = (processor_time()? - spent_before).as_secs_f64() * 1000.0 / programs as f64;
    println!(
        "{agreed} of {programs} programs agree with the interpreter ({seconds:.1} s, {each:.1} ms of processor time each)"
    );
    print!("{tally}");
    ensure!(failures == 0, "{failures} failed; `--seed S --count 1` with the same other flags runs one again");
    if options.is_thorough() {
        tally.require_everything()?;
    }
    options.min_optimized.map_or(Ok(()), |percent| tally.require_optimized(percent))
}

/// Ours, and that of the servers that have ended, with their children's.
fn processor_time() -> Result<Duration> {
    [UsageWho::RUSAGE_SELF, UsageWho::RUSAGE_CHILDREN].into_iter().try_fold(Duration::ZERO, |total, who| {
        let usage = getrusage(who)?;
        Ok(total + Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds().try_into()?))
    })
}

pub fn replay(setup: &Setup, options: &Options, program: &str) -> Result<()> {
    let mut judge = Judge::new(setup)?;
    let expected = judge.run(program, None)?;
    ensure!(matches!(expected.ending, Ending::Exit(_)), "the interpreter itself ends with {:?}", expected.ending);
    if expected.ending != Ending::Exit(0) {
        eprintln!("warning: the program fails in the interpreter too");
    }
    let mut agrees = true;
    for options in options.all_sets() {
        let difference = Difference::between(&expected, &judge.run(program, Some(Engine { options, fault: None }))?);
        agrees &= difference.is_none();
        println!("RUTILE_OPTS={options:?}: {}", difference.map_or("agrees".to_owned(), |found| found.to_string()));
    }
    ensure!(agrees, "the program differs from the interpreter");
    Ok(())
}

enum Verdict<'a> {
    Agrees(Vec<(Engine<'a>, Work)>),
    Fails(String),
}

fn check<'a>(judge: &mut Judge<'a>, options: &'a Options, seed: u64) -> Result<Verdict<'a>> {
    let program = generate::program(seed);
    let fails = |problem: &str| {
        let path = save(&format!("{seed}.rb"), &program)?;
        Ok(Verdict::Fails(format!("{problem}\n  program: {}", path.display())))
    };
    let expected = judge.run(&program, None)?;
    if expected.ending != Ending::Exit(0) {
        return fails(&format!(
            "the interpreter itself ends with {:?}: a bug in the generator or in Ruby",
            expected.ending
        ));
    }
    let mut runs = Vec::new();
    for engine in options.engines_for(seed) {
        let actual = judge.run(&program, Some(engine))?;
        if let Some(difference) = Difference::between(&expected, &actual) {
            let limit = Duration::from_secs(options.shrink_time.into());
            let (shrunk, difference) = minimize(judge, &program, engine, difference, limit)?;
            let path = save(&format!("{seed}.shrunk.rb"), &shrunk)?;
            let lines = shrunk.lines().count();
            return fails(&format!("{engine}: {difference}\n  shrunk:  {} ({lines} lines)", path.display()));
        }
        // Without a threshold, compiling is paid for by time, and a program may end before it has earned a block.
        if actual.work.blocks == 0 && !actual.work.met_mishap && engine.options.contains("--call-threshold") {
            return fails(&format!("{engine}: Rutile compiled nothing"));
        }
        runs.push((engine, actual.work));
    }
    Ok(Verdict::Agrees(runs))
}

/// A smaller program with the same kind of difference, and that difference.
fn minimize<'a>(
    judge: &mut Judge<'a>,
    program: &str,
    engine: Engine<'a>,
    mut difference: Difference,
    limit: Duration,
) -> Result<(String, Difference)> {
    let start = Instant::now();
    let shrunk = shrink::shrink(program, |candidate| {
        let found = if start.elapsed() < limit { judge.compare(candidate, engine)? } else { None };
        let alike = found.filter(|found| discriminant(found) == discriminant(&difference));
        Ok(alike.map(|found| difference = found).is_some())
    })?;
    Ok((shrunk, difference))
}

fn save(name: &str, program: &str) -> Result<PathBuf> {
    let directory = project::target_dir()?.join("fuzz");
    let path = directory.join(name);
    let written = fs::create_dir_all(&directory).and_then(|()| fs::write(&path, program));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}
