//! `cargo xtask conformance`: runs CRuby's own suites with Rutile. `tools/conformance/` does the work.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::library::{Choice, Library, plain};
use crate::ruby::Ruby;
use crate::{process, project};

#[derive(clap::Args)]
pub struct Options {
    /// CRuby's source, best of the same version as the Ruby in use
    #[arg(long, value_name = "CRUBY_DIR")]
    src: PathBuf,
    /// A suite to run; repeat for more [default: all four]
    #[arg(long = "suite", value_name = "NAME", value_parser = ["bootstrap", "spec", "unit", "library"])]
    suites: Vec<String>,
    /// Run only files whose path in CRUBY_DIR, or base name, matches; repeat for more
    #[arg(long = "files", value_name = "GLOB")]
    globs: Vec<String>,
    /// How many files to run at once
    #[arg(short, long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// The limit for each file [default: 60, and ten times what the interpreter takes]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU32>,
    #[command(flatten)]
    build: Choice,
    /// Print each file's times
    #[arg(short, long)]
    verbose: bool,
    /// Rutile's options, such as --call-threshold=1. They come last
    #[arg(value_name = "RUTILE_OPTION", trailing_var_arg = true, allow_hyphen_values = true)]
    rutile: Vec<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let source = options.src.canonicalize().with_context(|| format!("cannot find {}", options.src.display()))?;
    ensure!(
        source.join("bootstraptest").is_dir(),
        "{} is not CRuby's source: it has no bootstraptest/",
        source.display()
    );
    let ruby = Ruby::find()?;
    let (library, rutile) = (Library::stage(&ruby, options.build)?, options.rutile.join(" "));
    library.check_starts(&ruby, &rutile).context("cannot run the suites (Rutile's options must come last)")?;
    let lib = library.path().to_string_lossy();
    ensure!(!lib.contains(char::is_whitespace), "RUBYOPT cannot carry {lib}, which has a space; set another TMPDIR");

    let settings = json!({
        "source": source.to_string_lossy(),
        "cache": project::target_dir()?.join("conformance").to_string_lossy(),
        "suites": options.suites,
        "globs": options.globs,
        "jobs": options.jobs,
        "timeout": options.timeout,
        "verbose": options.verbose,
        "rutile": { "RUBYOPT": format!("-I{lib} -rrutile/enable"), "RUTILE_OPTS": rutile },
    });
    let main = project::root().join("tools/conformance/main.rb");
    process::run("the conformance run", plain(ruby.driver()?).arg(main).arg(settings.to_string()))
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::{CommandLine, Task};

    fn parse(words: &str) -> Options {
        let task = CommandLine::try_parse_from(words.split(' ')).map(|it| it.task);
        let Ok(Task::Conformance(options)) = task else { panic!("{words}") };
        options
    }

    #[test]
    fn unknown_options_at_the_end_are_rutiles() {
        let options = parse("xtask conformance --src ruby --checked --call-threshold=1 --max-versions=2");
        assert!(options.build.checked);
        assert_eq!(options.rutile, ["--call-threshold=1", "--max-versions=2"]);
    }

    #[test]
    fn a_folder_that_is_not_cruby_is_refused_before_any_build() {
        let error = run(&parse("xtask conformance --src src")).unwrap_err().to_string();
        assert!(error.ends_with("is not CRuby's source: it has no bootstraptest/"), "{error}");
    }
}
