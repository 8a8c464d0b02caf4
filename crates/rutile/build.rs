//! Has the linker follow `cold.ld`.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=cold.ld");
    // These linkers read no such script. The library only takes more memory without it.
    let choices = ["CARGO_ENCODED_RUSTFLAGS", "RUSTC_LINKER"].map(|name| env::var(name).unwrap_or_default()).concat();
    if !["mold", "gold", "wild"].iter().any(|linker| choices.contains(linker)) {
        println!("cargo::rustc-cdylib-link-arg=-T{}/cold.ld", env!("CARGO_MANIFEST_DIR"));
    }
}
