//! Links with `sections.ld`. Not every linker reads such a script, so it names one that does.

use std::error::Error;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    // If the checkout moves, Cargo reuses what is printed here, and corrects only the paths under `OUT_DIR`.
    let script = env::var("OUT_DIR")? + "/sections.ld";
    fs::write(&script, include_str!("sections.ld"))?;
    println!("cargo::rerun-if-changed=sections.ld");
    println!("cargo::rustc-link-arg-cdylib=-fuse-ld=bfd");
    println!("cargo::rustc-link-arg-cdylib=-T{script}");
    Ok(())
}
