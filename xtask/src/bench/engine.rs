//! An engine is a named command that runs a Ruby script.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::project;
use crate::ruby::Ruby;

/// Left in the environment, these would turn a JIT on in every engine, the interpreter included.
const JIT_SWITCHES: [&str; 3] = ["RUBYOPT", "RUBY_YJIT_ENABLE", "RUBY_ZJIT_ENABLE"];

#[derive(Clone, Debug)]
pub struct Engine {
    pub name: String,
    /// The command as it was given.
    pub text: String,
    environment: Vec<(String, String)>,
    program: String,
    arguments: Vec<String>,
}

impl Engine {
    /// Parses `NAME::[VAR=value…] PROGRAM [ARGUMENT…]`, with a shell's quoting but none of its expansions.
    pub fn parse(definition: &str) -> Result<Self, String> {
        let (name, text) = definition
            .split_once("::")
            .filter(|(name, _)| !name.trim().is_empty())
            .ok_or("expected NAME::COMMAND, such as \"yjit::ruby --yjit\"")?;
        let name = name.trim();
        let words = shell_words::split(text).map_err(|error| format!("engine `{name}` has a {error}"))?;
        let environment: Vec<_> = words.iter().map_while(|word| assignment(word)).collect();
        let [program, arguments @ ..] = &words[environment.len()..] else {
            return Err(format!("engine `{name}` has no program to run"));
        };
        let (program, arguments) = (program.clone(), arguments.to_vec());
        Ok(Self { name: name.to_owned(), text: text.trim().to_owned(), environment, program, arguments })
    }

    pub fn mentions_rutile(&self) -> bool {
        self.text.contains("rutile")
    }

    /// The command that runs `script`, in our working directory so that relative paths mean what they did to the user.
    /// `perturbation` is the seed for `benchmarks/harness/perturbation.rb`.
    pub fn command(&self, ruby: &Ruby, script: &Path, perturbation: usize) -> Command {
        let mut command = if self.program == "ruby" { ruby.command() } else { ruby.command_for(&self.program) };
        for variable in JIT_SWITCHES {
            command.env_remove(variable);
        }
        command.env("RUTILE_BENCH_PERTURBATION", perturbation.to_string());
        command.envs(self.environment.iter().cloned()).args(&self.arguments).arg(script);
        command
    }
}

fn assignment(word: &str) -> Option<(String, String)> {
    let (variable, value) = word.split_once('=')?;
    let is_name = variable.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| (variable.to_owned(), value.to_owned()))
}

/// The engines that the user chose, or the default ones.
pub fn lineup(chosen: &[Engine]) -> Result<Vec<Engine>> {
    if chosen.is_empty() {
        let lib = project::root().join("lib");
        let rutile = format!("rutile::ruby -I {} -rrutile/enable", shell_words::quote(&lib.to_string_lossy()));
        let defaults = ["interpreter::ruby", "yjit::ruby --yjit", &rutile];
        return defaults.into_iter().map(|text| Engine::parse(text).map_err(anyhow::Error::msg)).collect();
    }
    for (index, Engine { name, .. }) in chosen.iter().enumerate() {
        ensure!(chosen[..index].iter().all(|earlier| earlier.name != *name), "two engines are named `{name}`");
    }
    Ok(chosen.to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_leading_assignments_set_the_environment() {
        let engine = Engine::parse("t1::RUTILE_OPTS='--max-tier=1 --stats' A= ruby -I 'my lib' B=A::C").unwrap();
        assert_eq!(engine.name, "t1");
        assert_eq!(
            engine.environment,
            [("RUTILE_OPTS".into(), "--max-tier=1 --stats".into()), ("A".into(), "".into())]
        );
        assert_eq!(engine.program, "ruby");
        assert_eq!(engine.arguments, ["-I", "my lib", "B=A::C"]);
    }

    #[test]
    fn a_path_with_an_equals_sign_is_a_program() {
        assert_eq!(Engine::parse("old::builds/o=2/ruby").unwrap().program, "builds/o=2/ruby");
    }

    #[test]
    fn a_bad_definition_names_its_fault() {
        let error = |text| Engine::parse(text).unwrap_err();
        assert!(error("ruby --yjit").starts_with("expected NAME::COMMAND"));
        assert!(error("::ruby").starts_with("expected NAME::COMMAND"));
        assert_eq!(error("a::X=1"), "engine `a` has no program to run");
        assert_eq!(error("a::ruby '-I"), "engine `a` has a missing closing quote");
    }

    #[test]
    fn the_default_lineup_ends_with_rutile() {
        let engines = lineup(&[]).unwrap();
        let summary: Vec<_> = engines.iter().map(|engine| (engine.name.as_str(), engine.mentions_rutile())).collect();
        assert_eq!(summary, [("interpreter", false), ("yjit", false), ("rutile", true)]);
    }

    #[test]
    fn names_must_differ() {
        let twice = ["a::ruby", "a::ruby --yjit"].map(|text| Engine::parse(text).unwrap());
        assert_eq!(lineup(&twice).unwrap_err().to_string(), "two engines are named `a`");
    }
}
