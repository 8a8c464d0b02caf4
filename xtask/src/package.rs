//! `cargo xtask package`.

use anyhow::Result;

use crate::native::{self, Profile};
use crate::ruby::Ruby;
use crate::{process, project};

/// Packs the release build, whichever build is in `lib/`.
pub fn run() -> Result<()> {
    let mut command = Ruby::find()?.command();
    command.arg(project::root().join("tools/package.rb"));
    command.arg(native::compile(Profile::Release)?).arg(project::target_dir()?.join("package"));
    process::run("packing the gem", &mut command)
}
