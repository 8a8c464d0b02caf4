//! `cargo xtask package`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use object::Endianness;
use object::read::elf::{ElfFile64, Sym};

use crate::native::{self, Profile};
use crate::ruby::Ruby;
use crate::series::Series;
use crate::{conda, emulation, process, project};

/// The oldest glibc that the gem runs on: that of Debian 10 and RHEL 8.
const GLIBC: &str = "2.28";

/// Packs the release build for each series, whichever builds are in `lib/`.
pub fn run() -> Result<()> {
    let machine = emulation::machine();
    let package = format!("sysroot_linux-{}", machine.trim_start_matches("x86_"));
    let sysroot = |prefix: &Path| prefix.join(format!("{machine}-conda-linux-gnu/sysroot"));
    let prefix = conda::provide(&package, GLIBC, |prefix| sysroot(prefix).join("usr/lib64/libc.so").exists())
        .with_context(|| format!("cannot install glibc {GLIBC} to link with"))?;
    let sysroot = sysroot(&prefix).display().to_string();
    // A distribution's compiler looks in its own folders whatever the root is.
    let c_flags = [format!("--sysroot={sysroot}"), format!("-B{sysroot}/usr/lib64"), format!("-L{sysroot}/usr/lib64")];

    let libraries = tempfile::tempdir().context("cannot create a temporary folder")?;
    for series in Series::ALL {
        let library = native::compile_with(series, Profile::Release, &c_flags)?;
        check_versions(&library).with_context(|| format!("the library for Ruby {series} is not portable"))?;
        native::install(&library, &libraries.path().join(series.library()))?;
    }
    let mut command = Ruby::find_here()?.command();
    command.arg(project::root().join("tools/package.rb")).arg(format!("{machine}-linux")).arg(libraries.path());
    process::run("packing the gem", command.arg(project::target_dir()?.join("package")))
}

fn check_versions(library: &Path) -> Result<()> {
    let bytes = fs::read(library)?;
    let file = ElfFile64::<Endianness>::parse(&*bytes)?;
    let (endian, sections) = (file.endian(), file.elf_section_table());
    let (mut needs, names) = sections.gnu_verneed(endian, &*bytes)?.context("it needs no version of glibc")?;
    let names = sections.strings(endian, &*bytes, names)?;
    while let Some((_, mut versions)) = needs.next()? {
        while let Some(version) = versions.next()? {
            let name = String::from_utf8_lossy(version.name(endian, names)?);
            ensure!(is_old_enough(&name), "it needs {name}");
        }
    }
    // The linker leaves whatever the old glibc lacks without a version, as it does Ruby's functions.
    let (symbols, versions) =
        (file.elf_dynamic_symbol_table(), sections.versions(endian, &*bytes)?.unwrap_or_default());
    for (index, symbol) in symbols.enumerate().skip(1).filter(|(_, it)| it.is_undefined(endian) && !it.is_weak()) {
        let name = String::from_utf8_lossy(symbols.symbol_name(endian, symbol)?);
        let has_version = versions.version(versions.version_index(endian, index))?.is_some();
        ensure!(has_version || name.starts_with("rb_") || name.starts_with("ruby_"), "it needs {name}");
    }
    Ok(())
}

fn is_old_enough(version: &str) -> bool {
    let numbers = |text: &str| text.split('.').map(|part| part.parse().unwrap_or(u32::MAX)).collect::<Vec<_>>();
    version.strip_prefix("GLIBC_").is_none_or(|version| numbers(version) <= numbers(GLIBC))
}

#[test]
fn versions_compare_as_numbers() {
    assert!(["GLIBC_2.2.5", "GLIBC_2.9", "GLIBC_2.28", "GCC_4.2.0"].into_iter().all(is_old_enough));
    assert!(!["GLIBC_2.29", "GLIBC_2.100", "GLIBC_ABI_DT_RELR"].into_iter().any(is_old_enough));
}
