//! Turns the names on the command line into scripts.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::project;

/// Named sets: two of ruby-bench's benchmarks, and four of ours.
#[rustfmt::skip]
pub const SETS: [(&str, &[&str]); 6] = [
    ("cpu", &[
        "optcarrot", "nbody", "matmul", "binarytrees", "fannkuchredux", "blurhash", "nqueens", "sudoku", "rubykon",
        "lee", "fib", "chunky-png",
    ]),
    ("web", &[
        "railsbench", "activerecord", "erubi-rails", "liquid-render", "liquid-compile", "mail", "psych-load",
        "rubocop", "sequel", "rack",
    ]),
    ("libraries", &[
        "libraries/graphql", "libraries/rdoc", "libraries/csv", "libraries/i18n", "libraries/kramdown",
    ]),
    ("more-libraries", &[
        "libraries/asciidoctor", "libraries/rouge", "libraries/addressable", "libraries/rexml", "libraries/builder",
    ]),
    ("programs", &[
        "programs/config_parser", "programs/spreadsheet", "programs/loans_report", "programs/friend_circles",
        "programs/meadow",
    ]),
    ("cold", &["cold/rubocop", "cold/irb", "cold/rdoc", "cold/gem_list", "cold/forked_job"]),
];

#[derive(Debug)]
pub struct Benchmark {
    pub name: String,
    pub script: PathBuf,
}

impl Benchmark {
    /// Whether the script is a whole program to time, and not one that calls `run_benchmark`.
    pub fn is_cold(&self) -> bool {
        self.script.parent().is_some_and(|folder| folder.ends_with("cold"))
    }
}

/// The benchmarks that `names` select, each once. No names select our own.
pub fn resolve(names: &[String], ruby_bench: Option<&Path>) -> Result<Vec<Benchmark>> {
    if let Some(checkout) = ruby_bench {
        let loader = "harness/loader.rb";
        ensure!(
            checkout.join(loader).is_file(),
            "{} is not a ruby-bench checkout: it has no {loader}",
            checkout.display()
        );
    }
    let own = own_names()?;
    let mut benchmarks: Vec<Benchmark> = Vec::new();
    for name in (if names.is_empty() { &own } else { names }).iter().flat_map(|name| expand_set(name)) {
        let Some(script) = locate(name, ruby_bench) else {
            let own = own.join(", ");
            match ruby_bench {
                _ if name.ends_with(".rb") => bail!("there is no file {name}"),
                Some(checkout) => bail!("no benchmark `{name}` in {}, nor among ours ({own})", checkout.display()),
                None => bail!("no benchmark `{name}` among ours ({own}); for ruby-bench's, give --ruby-bench DIR"),
            }
        };
        if benchmarks.iter().all(|benchmark| benchmark.name != name) {
            benchmarks.push(Benchmark { name: name.to_owned(), script: path::absolute(script)? });
        }
    }
    Ok(benchmarks)
}

fn expand_set(name: &str) -> Vec<&str> {
    SETS.iter().find(|(set, _)| *set == name).map_or_else(|| vec![name], |(_, members)| members.to_vec())
}

fn locate(name: &str, ruby_bench: Option<&Path>) -> Option<PathBuf> {
    if name.ends_with(".rb") {
        return Some(PathBuf::from(name)).filter(|file| file.is_file());
    }
    let checkouts = [Some(project::root()), ruby_bench.map(Path::to_owned)].into_iter().flatten();
    checkouts
        .flat_map(|root| {
            [format!("benchmarks/{name}.rb"), format!("benchmarks/{name}/benchmark.rb")].map(|f| root.join(f))
        })
        .find(|file| file.is_file())
}

fn own_names() -> Result<Vec<String>> {
    let directory = project::root().join("benchmarks");
    let mut names = Vec::new();
    for entry in fs::read_dir(&directory).with_context(|| format!("cannot list {}", directory.display()))? {
        names.extend(entry?.file_name().to_string_lossy().strip_suffix(".rb").map(str::to_owned));
    }
    names.sort();
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_expands_in_order_without_repeats() -> Result<()> {
        let checkout = tempfile::tempdir()?;
        let (_, cpu) = SETS[0];
        let scripts = cpu.iter().map(|name| format!("benchmarks/{name}/benchmark.rb"));
        for file in scripts.chain(["harness/loader.rb".into()]).map(|file| checkout.path().join(file)) {
            fs::create_dir_all(file.parent().unwrap())?;
            fs::write(file, "")?;
        }
        let found = resolve(&["cpu".into(), "fib".into()], Some(checkout.path()))?;
        assert_eq!(found.iter().map(|benchmark| &benchmark.name).collect::<Vec<_>>(), cpu);
        Ok(())
    }

    #[test]
    fn our_own_need_no_checkout() -> Result<()> {
        assert!(resolve(&[], None)?.iter().any(|benchmark| benchmark.name == "flock"));
        Ok(())
    }

    #[test]
    fn the_libraries_are_ours_but_not_the_default() -> Result<()> {
        assert_eq!(resolve(&["libraries".into(), "more-libraries".into()], None)?.len(), 10);
        assert!(resolve(&[], None)?.iter().all(|benchmark| !benchmark.name.starts_with("libraries")));
        Ok(())
    }

    #[test]
    fn only_the_cold_set_is_cold() -> Result<()> {
        assert_eq!(resolve(&["cold".into()], None)?.iter().filter(|benchmark| benchmark.is_cold()).count(), 5);
        assert!(!resolve(&[], None)?.iter().any(Benchmark::is_cold));
        Ok(())
    }

    #[test]
    fn a_missing_checkout_is_named_as_the_cause() {
        assert!(resolve(&["web".into()], None).unwrap_err().to_string().contains("--ruby-bench DIR"));
        assert!(resolve(&[], Some(&project::root())).unwrap_err().to_string().contains("not a ruby-bench checkout"));
    }
}
