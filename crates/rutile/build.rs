//! Links with `seldom.ld`. Not every linker reads such a script, so it names one that does.

fn main() {
    println!("cargo::rerun-if-changed=seldom.ld");
    println!("cargo::rustc-link-arg-cdylib=-fuse-ld=bfd");
    println!("cargo::rustc-link-arg-cdylib=-T{}/seldom.ld", env!("CARGO_MANIFEST_DIR"));
}
