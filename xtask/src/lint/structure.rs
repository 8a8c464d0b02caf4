//! Keeps the crates to the map in `docs/architecture.md`. Cargo itself refuses a cycle among crates.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::outline::{Outline, reexports};
use crate::project;

/// The modules of `rutile`, from the bottom. Each may import only those of earlier rows.
const LAYERS: &[&[&str]] = &[
    &["host"],
    &["observe"],
    &["regexp"],
    &["runtime"],
    &["lower", "expand"],
    &["intrinsics"],
    &["engine"],
    &["tier1", "tier2"],
    &["entry"],
    &["attach"],
];
const BACKEND: &str = "rutile-backend";
const PORTS: &[&str] = &["/x86_64/", "/aarch64/"];
const WORDS_OF_MACHINES: &[&str] = &["x86_64", "iced_x86", "aarch64", "yaxpeax_arm", "REG_RIP"];
const WORDS_OF_RUBY: &[&str] = &["vm", "abi"];
/// It reads the machine's registers from a signal's context.
const SIGNAL_HANDLER: &str = "observe/record/sampler.rs";

struct File {
    package: String,
    /// From the crate's `src`.
    path: PathBuf,
    outline: Outline,
}

impl File {
    fn new(package: &str, path: &Path, source: &str) -> Result<Self> {
        let depth = path.iter().count() - usize::from(path.ends_with("mod.rs") || path == Path::new("lib.rs"));
        let outline = Outline::of(source, depth).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { package: package.to_owned(), path: path.to_owned(), outline })
    }

    fn module(&self) -> String {
        self.path.iter().next().unwrap_or_default().to_string_lossy().trim_end_matches(".rs").to_owned()
    }

    fn name(&self) -> String {
        format!("{}/src/{}", self.package, self.path.display())
    }
}

pub fn check() -> Result<()> {
    let (mut all, mut problems) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(project::root().join("crates"))? {
        let entry = entry?;
        let (package, src) = (entry.file_name().to_string_lossy().into_owned(), entry.path().join("src"));
        let mut files = Vec::new();
        for entry in walkdir::WalkDir::new(&src).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                files.push(File::new(&package, path.strip_prefix(&src)?, &fs::read_to_string(&path)?)?);
            }
        }
        problems.extend(wrong_imports(&files, &fs::read_to_string(src.join("lib.rs"))?)?);
        all.extend(files);
    }
    problems.extend(all.iter().filter_map(foreign_word).chain(shared_names(&all)));
    ensure!(problems.is_empty(), "the structure is broken:\n  {}\n", problems.join("\n  "));
    Ok(())
}

/// Those that close a cycle among a crate's top-level modules, or go against the layers.
fn wrong_imports(files: &[File], root: &str) -> Result<Vec<String>> {
    let modules: BTreeSet<String> = files.iter().map(File::module).collect();
    let homes: BTreeMap<_, _> =
        reexports(root)?.into_iter().chain(modules.iter().map(|it| (it.clone(), it.clone()))).collect();
    let mut edges = BTreeMap::new();
    for file in files.iter().filter(|file| file.module() != "lib") {
        let is_glob = file.outline.imports.iter().any(|name| name == "*");
        let named = file.outline.imports.iter().filter_map(|name| homes.get(name));
        for to in
            named.chain(homes.values().filter(|_| is_glob)).filter(|&to| modules.contains(to) && *to != file.module())
        {
            edges.entry((file.module(), to.clone())).or_insert(file);
        }
    }
    let leads = |from: &String, goal: &String| {
        let (mut pending, mut seen) = (vec![from], BTreeSet::new());
        while let Some(at) = pending.pop() {
            pending.extend(edges.keys().filter(|(from, to)| from == at && seen.insert(to)).map(|(_, to)| to));
        }
        seen.contains(goal)
    };
    let layer = |module: &String| LAYERS.iter().position(|row| row.contains(&module.as_str()));
    let problem = |((from, to), file): (&(String, String), &&File)| {
        let is_below = layer(to).zip(layer(from)).is_some_and(|(to, from)| to < from);
        match file.package.as_str() {
            "rutile" => (!is_below).then(|| format!("{} imports {to}, which is not in a layer below it", file.name())),
            _ => leads(to, from).then(|| format!("{} imports {to}, which leads back to {from}", file.name())),
        }
    };
    Ok(edges.iter().filter_map(problem).collect())
}

/// A back end knows no Ruby, and nothing else knows a machine.
fn foreign_word(file: &File) -> Option<String> {
    let foreign = if file.package == BACKEND { WORDS_OF_RUBY } else { WORDS_OF_MACHINES };
    let word = file.outline.words.iter().find(|word| foreign.contains(&word.as_str()))?;
    (file.path != Path::new(SIGNAL_HANDLER)).then(|| format!("{} names {word}", file.name()))
}

fn shared_names(files: &[File]) -> Vec<String> {
    let mut homes = BTreeMap::<&str, Vec<String>>::new();
    files
        .iter()
        .for_each(|file| file.outline.types.iter().for_each(|name| homes.entry(name).or_default().push(file.name())));
    // Each machine's folder supplies the same names, and so does each version's table.
    let machines = |homes: &[String]| PORTS.iter().filter(|&port| homes.iter().any(|home| home.contains(port))).count();
    let versions = |homes: &[String]| homes.iter().filter(|home| home.contains("/abi/ruby_")).count();
    let shared = homes.into_iter().filter(|(_, homes)| homes.len() > machines(homes).max(versions(homes)).max(1));
    shared.map(|(name, homes)| format!("{name} is the name of a type in {}", homes.join(" and "))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(package: &str, sources: &[(&str, &str)]) -> Vec<File> {
        sources.iter().map(|(path, source)| File::new(package, Path::new(path), source).unwrap()).collect()
    }

    #[test]
    fn a_cycle_is_found_through_a_reexport() {
        let chain = [("a/x.rs", "use crate::b::B;"), ("b.rs", "use super::C;"), ("c/mod.rs", "use super::A;")];
        let problems = |root| wrong_imports(&files("rutile-ir", &chain), root).unwrap();
        assert_eq!(problems("pub use c::C;"), [""; 0]);
        assert_eq!(problems("pub use a::A; pub use c::C;")[0], "rutile-ir/src/a/x.rs imports b, which leads back to a");
    }

    #[test]
    fn neither_tier_may_import_the_other() {
        let tiers =
            [("tier1/mod.rs", "use crate::engine;"), ("tier2/mod.rs", "use crate::tier1;"), ("engine/mod.rs", "")];
        let problems = wrong_imports(&files("rutile", &tiers), "").unwrap();
        assert_eq!(problems, ["rutile/src/tier2/mod.rs imports tier1, which is not in a layer below it"]);
    }

    #[test]
    fn words_and_names_keep_to_their_places() {
        let [backend, engine] =
            [BACKEND, "rutile"].map(|package| files(package, &[("a.rs", "struct A(vm::V, x86_64::R);")]).remove(0));
        assert_eq!(foreign_word(&backend).unwrap(), "rutile-backend/src/a.rs names vm");
        assert_eq!(foreign_word(&engine).unwrap(), "rutile/src/a.rs names x86_64");
        assert_eq!(
            shared_names(&[backend, engine]),
            ["A is the name of a type in rutile-backend/src/a.rs and rutile/src/a.rs"]
        );
    }
}
