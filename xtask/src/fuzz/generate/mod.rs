//! Makes a Ruby program from a seed. It is of one of two kinds: [`rounds`] or [`kernels`].

mod blocks;
mod calls;
mod collector;
mod control;
mod data;
mod exits;
mod grammar;
mod hashes;
mod intrinsics;
mod iterators;
mod kernels;
mod lookups;
mod objects;
mod rounds;
mod runtime;
mod strings;
mod text;
mod tools;
mod values;

pub use collector::is_stressed;

use grammar::Generator;

const PRELUDE: &str = r#"def tick = (change($round) if ($fuse -= 1) == 0)
class Base
  def initialize = (@p = 1; @q = 2)
  def inspect = "<#{self.class}>"
  def to_s = "base"
end
class Sub < Base
end
class Leaf < Sub
end"#;

pub fn program(seed: u64) -> String {
    let mut g = Generator::new(seed);
    let has_rounds = g.rng.bool();
    let mut parts = vec![collector::prelude(&mut g, has_rounds), PRELUDE.to_owned()];
    if g.is_covered {
        parts.push(g.expand(tools::COVERAGE));
    }
    parts.extend(if has_rounds { rounds::program(&mut g) } else { kernels::program(&mut g) });
    parts.extend(g.is_stressed.then(|| collector::END_OF_STRESS.to_owned()));
    parts.extend(g.is_covered.then(|| tools::COVERAGE_REPORT.to_owned()));
    collector::on_request_only_if_refined(parts.join("\n") + "\n")
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::time::Duration;

    use super::super::server::Ending;
    use super::super::server::tests::interpret;
    use super::rounds::ROUNDS;
    use super::*;

    #[test]
    fn a_seed_always_gives_the_same_program_and_no_other_seed_does() {
        assert!((0..200).all(|seed| program(seed) == program(seed)));
        assert_eq!((0..2000).map(program).collect::<HashSet<_>>().len(), 2000);
    }

    #[test]
    fn a_fifth_of_the_programs_are_stressed() {
        let stressed: Vec<_> = (0..500).filter(|&seed| program(seed).contains("GC.pace")).collect();
        assert_eq!(stressed.len(), 100);
        assert!(stressed.into_iter().all(is_stressed));
    }

    #[test]
    fn a_program_with_a_refinement_leaves_no_collection_to_chance() {
        let refined: Vec<_> = (0..2000).map(program).filter(|program| program.contains("refine(")).collect();
        assert!(refined.len() > 20);
        assert!(refined.iter().all(|it| it.starts_with("GC.disable\n") && !it.contains("immediate_mark: false")));
    }

    #[test]
    fn programs_parse_and_run_to_their_end_with_the_same_output_in_any_process() {
        let [first, second] = [(); 2].map(|()| interpret((0..150).map(program), Duration::from_secs(60)));
        for (seed, (first, second)) in first.iter().zip(&second).enumerate() {
            assert_eq!(first.ending, Ending::Exit(0), "seed {seed}: {}", first.output);
            assert!(first.output == second.output, "seed {seed} is not deterministic");
        }
        let clean = first.iter().filter(|run| run.output.matches("Error\n").count() < ROUNDS as usize / 2).count();
        assert!(clean > first.len() * 3 / 4, "only {clean} programs get through most rounds without an error");
    }
}
