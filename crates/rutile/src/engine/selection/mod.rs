//! Which methods may be compiled.

mod matched;
mod pattern;

use std::fs::{self, File};
use std::io::Write;
use std::sync::OnceLock;

use clap::{ArgMatches, Args, Command, FromArgMatches};

use crate::observe::decoded_path;
use matched::Matched;
use pattern::Pattern;
use vm::{Iseq, Value, sys};

/// Of the patterns of `--exclude`.
static MATCHED: OnceLock<Matched> = OnceLock::new();
/// What to say of each of them, should it match nothing.
static FLAWS: OnceLock<Vec<String>> = OnceLock::new();

#[derive(Debug, Default, Args, PartialEq, Eq)]
struct Rules {
    /// Leave a method such as Order#total or total@order.rb to the interpreter; it can be repeated
    #[arg(long, value_name = "METHOD", value_parser = Pattern::parse)]
    exclude: Vec<Pattern>,

    /// Compile only the methods that FILE lists, one on each line
    #[arg(long, value_name = "FILE", value_parser = List::read)]
    only_listed: Option<List>,

    /// Add the name of each method that is compiled to FILE
    #[arg(long, value_name = "FILE", value_parser = decoded_path)]
    list_compiled: Option<std::path::PathBuf>,
}

/// Options are copied freely, so their rules are kept for as long as the process lasts. Most processes have none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Selection(Option<&'static Rules>);

impl Selection {
    pub fn uses_lists(&self) -> bool {
        self.0.is_some_and(|rules| rules.only_listed.is_some() || rules.list_compiled.is_some())
    }

    /// Asked before an ISEQ gets its first code, or is inlined without any. The interpreter runs one that is refused.
    pub fn admits(&self, iseq: Iseq) -> bool {
        let Some(rules) = self.0 else { return true };
        let name = iseq.name();
        let matches = |pattern: &Pattern| pattern.matches(iseq, name);
        let mut admitted = rules.only_listed.as_ref().is_none_or(|List(only)| only.iter().any(matches));
        for (index, _) in rules.exclude.iter().enumerate().filter(|(_, pattern)| matches(pattern)) {
            MATCHED.get().inspect(|matched| matched.note(index));
            admitted = false;
        }
        if admitted && let Some(path) = &rules.list_compiled {
            // One write, since other processes add theirs. If it fails, the program goes on.
            let file = File::options().append(true).create(true).open(path);
            _ = file.and_then(|mut file| file.write_all(format!("{name}\n").as_bytes()));
        }
        admitted
    }

    /// Has the process say, as it exits, which exclusions did nothing. Called once, when Rutile has attached.
    pub fn watch(&self) {
        if let Some(matched) = self.0.filter(|it| !it.exclude.is_empty()).and_then(|it| Matched::new(it.exclude.len()))
        {
            _ = MATCHED.set(matched);
            sys::rb_set_end_proc(find_flaws, Value::NIL);
            sys::ruby_vm_at_exit(report_unmatched);
        }
    }
}

/// Runs among the `at_exit` blocks, while classes can still be looked up.
extern "C" fn find_flaws(_: Value) {
    let Some(rules) = super::settings().selection.0 else { return };
    FLAWS.get_or_init(|| rules.exclude.iter().map(Pattern::flaw).collect());
}

/// Runs after all Ruby code, since a program may do its work in a block that was given to `at_exit` before Rutile started.
extern "C" fn report_unmatched(_vm: usize) {
    let (Some(rules), Some(matched), Some(flaws)) = (super::settings().selection.0, MATCHED.get(), FLAWS.get()) else {
        return;
    };
    for index in matched.missing() {
        let (text, process, flaw) = (&rules.exclude[index].text, std::process::id(), &flaws[index]);
        crate::host::report(format_args!("rutile: --exclude={text} matched nothing in process {process}: {flaw}\n"));
    }
}

impl FromArgMatches for Selection {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let rules = Rules::from_arg_matches(matches)?;
        Ok(Self((rules != Rules::default()).then(|| &*Box::leak(Box::new(rules)))))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|selection| *self = selection)
    }
}

impl Args for Selection {
    fn augment_args(command: Command) -> Command {
        Rules::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Rules::augment_args_for_update(command)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct List(Vec<Pattern>);

impl List {
    fn read(path: &str) -> Result<Self, String> {
        let text = decoded_path(path).and_then(fs::read_to_string).map_err(|error| error.to_string())?;
        let lines = text.trim_start_matches('\u{feff}').lines();
        lines.filter(|line| !line.trim().is_empty()).map(Pattern::parse).collect::<Result<_, _>>().map(Self)
    }
}
