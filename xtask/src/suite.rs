//! `cargo xtask test`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::native::{self, Profile};
use crate::ruby::Ruby;
use crate::series::Series;
use crate::{emulation, process, project};

const LOAD_TESTS: &str = r#"
  files = ARGV.empty? ? Dir["test/**/*_test.rb"] : ARGV.slice!(0..)
  abort "no file matches test/**/*_test.rb" if files.empty?
  files.each { |file| require File.expand_path(file) }
"#;

pub fn run_rust() -> Result<()> {
    if emulation::current().is_some() {
        // The rest knows nothing of the machine.
        let tests = ["--tests", "--workspace", "--exclude=xtask", "--exclude=rutile-ir"];
        return process::run("the Rust tests", emulation::cargo("test").args(tests));
    }
    process::run("the Rust tests", project::cargo("test").arg("--workspace"))?;
    process::run("the model of weak ordering", project::cargo("test").args(["--package=rutile-vm", "--features=loom"]))
}

/// Runs every test, or only the Ruby tests in `files`. Those run on the build of this profile, which is in `lib/`
/// only meanwhile.
pub fn run(files: &[PathBuf], profile: Profile) -> Result<()> {
    let files = files
        .iter()
        .map(|file| file.canonicalize().with_context(|| format!("cannot find {}", file.display())))
        .collect::<Result<Vec<_>>>()?;
    let ruby = Ruby::find()?;
    // They use no Ruby, so whoever asks for an older one has had them.
    if files.is_empty() && (ruby.series == Series::ALL[0] || !Ruby::was_chosen()) {
        run_rust()?;
    }

    let mut minitest = ruby.driver()?;
    let library = project::root().join("lib").join(ruby.series.library());
    let earlier = library.with_extension("earlier");
    let was_built = fs::rename(&library, &earlier).is_ok();
    minitest.current_dir(project::root()).args(["-Ilib", "-Itest", "-e", LOAD_TESTS]).args(files);
    let tested = native::build(ruby.series, profile).and_then(|()| process::run("the Ruby tests", &mut minitest));
    // Even after a failure, so that nobody times the checked binary by accident.
    let restored = if was_built { fs::rename(&earlier, &library) } else { fs::remove_file(&library) };
    tested.and(restored.with_context(|| format!("cannot restore {}", library.display())))
}
