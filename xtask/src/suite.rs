//! `cargo xtask test`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::native::{self, Profile};
use crate::ruby::Ruby;
use crate::{process, project};

const LOAD_TESTS: &str = r#"
  files = ARGV.empty? ? Dir["test/**/*_test.rb"] : ARGV.slice!(0..)
  abort "no file matches test/**/*_test.rb" if files.empty?
  files.each { |file| require File.expand_path(file) }
"#;

/// Runs every test, or only the Ruby tests in `files`. Those run on the build of this profile.
pub fn run(files: &[PathBuf], profile: Profile) -> Result<()> {
    let files = files
        .iter()
        .map(|file| file.canonicalize().with_context(|| format!("cannot find {}", file.display())))
        .collect::<Result<Vec<_>>>()?;
    let ruby = Ruby::find()?;
    if files.is_empty() {
        process::run("the Rust tests", project::cargo("test").arg("--workspace"))?;
    }

    native::build(profile)?;
    let mut minitest = ruby.command();
    minitest.current_dir(project::root()).args(["-Ilib", "-Itest", "-e", LOAD_TESTS]).args(files);
    let tested = process::run("the Ruby tests", &mut minitest);
    // Even after a failure, so that nobody times the checked binary by accident.
    let restored = native::build(Profile::Release);
    tested.and(restored)
}
