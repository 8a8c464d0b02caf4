//! Runs the cases in this folder's `.ir` files: a region as text, and what a pass or the verifier makes of it.
//!
//! A case is a title after `== `, a region, a line of `--`, and the expected output. `UPDATE_SNAPSHOTS=1` writes the
//! outputs anew, and spells each region as the printer does.

use std::fs;
use std::path::Path;

use rutile_ir::passes::{self, Pass};
use rutile_ir::{Graph, verify_graph};

/// `run` takes a case's input, and returns it as it should be spelled, and the output.
fn check_file(name: &str, run: impl Fn(&str) -> (String, String)) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/files/{name}.ir"));
    let file = format!("\n{}", fs::read_to_string(&path).expect("the file can be read"));
    let (mut cases, mut failures) = (Vec::new(), Vec::new());
    for case in file.split("\n== ").skip(1) {
        let (title, rest) = case.split_once('\n').expect("a region follows the title");
        // The test harness shows this if the case panics.
        println!("{title}");
        let (input, output) = run(rest.split_once("--\n").map_or(rest, |(input, _)| input));
        let actual = format!("{}\n--\n{}\n", input.trim_end(), output.trim_end());
        if actual.trim_end() != rest.trim_end() {
            failures.push(format!("== {title}\nexpected:\n{rest}\nactual:\n{actual}"));
        }
        cases.push(format!("== {title}\n{actual}"));
    }
    assert!(!cases.is_empty(), "{name}.ir has no case");
    if std::env::var("UPDATE_SNAPSHOTS").is_ok_and(|value| value == "1") {
        fs::write(path, cases.join("\n")).expect("the file can be written");
    } else {
        assert!(failures.is_empty(), "{}\nIf that is right, run again with UPDATE_SNAPSHOTS=1.", failures.join("\n"));
    }
}

fn parse(text: &str) -> Graph {
    text.parse().unwrap_or_else(|problem| panic!("{problem}"))
}

/// The output is the region after `change`, or `unchanged`.
fn check_change(name: &str, change: impl Fn(&mut Graph)) {
    check_file(name, |input| {
        let mut graph = parse(input);
        assert_eq!(verify_graph(&graph), Ok(()));
        let before = graph.to_string();
        change(&mut graph);
        let after = Some(graph.to_string()).filter(|after| *after != before);
        (before, after.unwrap_or("unchanged".into()))
    });
}

fn check_pass(pass: Pass) {
    check_change(pass.name, |graph| pass.apply(graph, &mut Vec::new()).expect("each loop has one way in"));
}

macro_rules! pass_tests {
    ($($test:ident $pass:ident,)*) => {$(
        #[test]
        fn $test() {
            check_pass(passes::$pass);
        }
    )*};
}

pass_tests! {
    simplify SIMPLIFY,
    types TYPES,
    fold FOLD,
    number NUMBER,
    memory MEMORY,
    escape ESCAPE,
    hoist HOIST,
    ranges RANGES,
    dead DEAD,
}

#[test]
fn pipeline() {
    check_change("pipeline", |graph| {
        passes::optimize(graph, &mut Vec::new(), &mut |_, _| {}).expect("each loop has one way in");
    });
}

#[test]
fn inject() {
    check_change("inject", |graph| passes::fail_guards(graph, 0));
}

/// Every form of the syntax is printed as it was parsed.
#[test]
fn syntax() {
    check_file("syntax", |input| {
        let output = match input.parse::<Graph>() {
            Ok(graph) if graph.to_string().trim_end() == input.trim_end() => "unchanged".into(),
            Ok(graph) => graph.to_string(),
            Err(problem) => problem,
        };
        (input.into(), output)
    });
}

#[test]
fn verify() {
    check_file("verify", |input| (input.into(), verify_graph(&parse(input)).err().unwrap_or("accepted".into())));
}

/// The Ruby tests keep these files equal to what `--dump-ir` prints, so the parser keeps up with a live VM's text.
#[test]
fn dumps_of_real_regions_parse() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../test/snapshots/passes");
    let mut count = 0;
    for entry in fs::read_dir(folder).expect("the folder can be read") {
        let dump = fs::read_to_string(entry.expect("it can be listed").path()).expect("the file can be read");
        for step in dump.split("\n\n") {
            let (_, region) = step.split_once('\n').expect("a region follows the step's name");
            let graph = parse(region);
            assert_eq!(verify_graph(&graph), Ok(()), "{region}");
            assert_eq!(graph.to_string().lines().count(), region.lines().count(), "{region}");
            count += 1;
        }
    }
    assert!(count > 0);
}
