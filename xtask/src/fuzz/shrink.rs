//! Makes a failing program smaller, by its indentation and its brackets.
//!
//! It knows little Ruby. A candidate that does not parse behaves alike in both engines, and so is rejected.

use std::ops::Range;

use anyhow::Result;

/// The smallest program found for which `fails` holds.
pub fn shrink(program: &str, fails: impl FnMut(&str) -> Result<bool>) -> Result<String> {
    let mut shrinker = Shrinker { lines: program.lines().map(str::to_owned).collect(), fails };
    loop {
        let before = shrinker.lines.clone();
        // Uses come after definitions, so they go first.
        shrinker.pass(|lines, at| without(lines, construct(lines, at)).into_iter().collect())?;
        shrinker.pass(|lines, at| unwrapped(lines, at).into_iter().collect())?;
        if shrinker.lines == before {
            shrinker.pass(|lines, at| inlined(lines, at).into_iter().collect())?;
            shrinker.pass(replaced)?;
            shrinker.pass(trimmed)?;
        }
        if shrinker.lines == before {
            shrinker.pass(simplified)?;
            shrinker.pass(shortened)?;
        }
        if shrinker.lines == before {
            return Ok(text(&before));
        }
    }
}

struct Shrinker<F> {
    lines: Vec<String>,
    fails: F,
}

impl<F: FnMut(&str) -> Result<bool>> Shrinker<F> {
    /// From the last line to the first, keeps the first of each line's candidates that still fails.
    fn pass(&mut self, candidates: impl Fn(&[String], usize) -> Vec<Vec<String>>) -> Result<()> {
        for at in (0..self.lines.len()).rev() {
            if at >= self.lines.len() {
                continue;
            }
            for candidate in candidates(&self.lines, at) {
                if (self.fails)(&text(&candidate))? {
                    self.lines = candidate;
                    break;
                }
            }
        }
        Ok(())
    }
}

fn text(lines: &[String]) -> String {
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn first_word(line: &str) -> &str {
    line.trim_start().split(|c| !is_in_word(c)).next().unwrap_or_default()
}

fn is_clause(line: &str) -> bool {
    ["else", "elsif", "when", "in", "rescue", "ensure"].contains(&first_word(line))
}

/// The line at `at` and those indented under it.
fn clause(lines: &[String], at: usize) -> Range<usize> {
    at..at + 1 + lines[at + 1..].iter().take_while(|line| indent(line) > indent(&lines[at])).count()
}

/// The statement that starts at `at`, with all its clauses and its `end`; or one clause; or nothing, for an `end`.
fn construct(lines: &[String], at: usize) -> Range<usize> {
    if first_word(&lines[at]) == "end" {
        return at..at;
    }
    let mut end = clause(lines, at).end;
    let level_with = |end: usize| lines.get(end).filter(|line| indent(line) == indent(&lines[at]));
    if !is_clause(&lines[at]) {
        while level_with(end).is_some_and(|line| is_clause(line)) {
            end = clause(lines, end).end;
        }
        end += usize::from(level_with(end).is_some_and(|line| first_word(line) == "end"));
    }
    at..end
}

fn without(lines: &[String], range: Range<usize>) -> Option<Vec<String>> {
    (!range.is_empty()).then(|| [&lines[..range.start], &lines[range.end..]].concat())
}

/// With the statement at `at` replaced by its first clause's body.
fn unwrapped(lines: &[String], at: usize) -> Option<Vec<String>> {
    let body = &lines[at + 1..clause(lines, at).end];
    let shift = indent(body.first().filter(|_| !is_clause(&lines[at]))?) - indent(&lines[at]);
    let body: Vec<_> = body.iter().map(|line| line[shift.min(indent(line))..].to_owned()).collect();
    Some([&lines[..at], &body, &lines[construct(lines, at).end.max(at + 1 + body.len())..]].concat())
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn mentions(line: &str, name: &str) -> bool {
    line.split(|c| !is_in_word(c)).any(|word| word == name)
}

fn renamed(line: &str, name: &str, replacement: &str) -> String {
    let rename = |piece: &str| match piece.strip_prefix(name) {
        Some(rest) if !rest.starts_with(is_in_word) => format!("{replacement}{rest}"),
        _ => piece.to_owned(),
    };
    line.split_inclusive(|c| !is_in_word(c)).map(rename).collect()
}

/// The name that follows one of `openers` at the start of the line.
fn defined_name<'a>(line: &'a str, openers: &[&str]) -> Option<&'a str> {
    let rest = openers.iter().find_map(|opener| line.trim_start().strip_prefix(opener))?;
    Some(first_word(rest)).filter(|name| !name.is_empty())
}

/// With the body of the method or lambda at `at` in place of the only other line that names it.
fn inlined(lines: &[String], at: usize) -> Option<Vec<String>> {
    let lambda = lines[at].contains(" = lambda do").then(|| first_word(&lines[at]));
    let name = defined_name(&lines[at], &["def ", "define_method(:"]).or(lambda)?;
    let body = &lines[at + 1..clause(lines, at).end];
    let depth = indent(body.first()?);
    let mut rest = without(lines, construct(lines, at))?;
    let uses: Vec<_> = (0..rest.len()).filter(|&index| mentions(&rest[index], name)).collect();
    let &[call] = &uses[..] else { return None };
    let margin = " ".repeat(indent(&rest[call]));
    rest.splice(call..=call, body.iter().map(|line| format!("{margin}{}", &line[depth.min(indent(line))..])));
    Some(rest)
}

/// Without the method or class at `at`, and with something that needs no definition wherever it was named.
fn replaced(lines: &[String], at: usize) -> Vec<Vec<String>> {
    let line = &lines[at];
    let (name, replacements) = if let Some(name) = defined_name(line, &["class "]) {
        (name, [line.split_once(" < ").map(|(_, superclass)| superclass), Some("Object")])
    } else if let Some(name) = defined_name(line, &["def "]) {
        (name, [Some("p"), line.trim_start()["def ".len()..].strip_prefix(&format!("{name} = "))])
    } else {
        return Vec::new();
    };
    let rest = without(lines, construct(lines, at)).unwrap_or_default();
    let replace = |replacement| rest.iter().map(|line| renamed(line, name, replacement)).collect();
    replacements.into_iter().flatten().map(replace).collect()
}

/// With line `at` cut down to one of its two statements, or without its condition.
fn trimmed(lines: &[String], at: usize) -> Vec<Vec<String>> {
    let (margin, code) = lines[at].split_at(indent(&lines[at]));
    let statements = code.split_once("; ").into_iter().flat_map(|(first, second)| [first, second]);
    let parts = statements.chain(code.rsplit_once(" if ").map(|(statement, _)| statement));
    parts.map(|part| [&lines[..at], &[format!("{margin}{part}")], &lines[at + 1..]].concat()).collect()
}

/// With a bracketed expression on line `at` replaced by `1`, or a parenthesized one by one that it contains.
fn simplified(lines: &[String], at: usize) -> Vec<Vec<String>> {
    let line = &lines[at];
    let (mut open, mut groups) = (Vec::new(), Vec::new());
    for (position, character) in line.char_indices() {
        match character {
            '(' | '[' => open.push(position),
            ')' | ']' => groups.extend(open.pop().map(|start| start..position + 1)),
            _ => {}
        }
    }
    // Arguments and indices follow a name. Outer groups close last, and are tried first.
    groups.retain(|group| line[..group.start].ends_with([' ', '(', '[']));
    let mut candidates = Vec::new();
    for group in groups.iter().rev() {
        let inner = groups.iter().rev().filter(|inner| group.start < inner.start && inner.end < group.end);
        for replacement in ["1"].into_iter().chain(inner.map(|inner| &line[inner.clone()])) {
            let mut candidate = lines.to_vec();
            candidate[at].replace_range(group.clone(), replacement);
            candidates.push(candidate);
        }
    }
    candidates
}

/// Without one of the items that follow a comma on line `at`. It goes from every list, so that a parameter and its
/// argument go together.
fn shortened(lines: &[String], at: usize) -> Vec<Vec<String>> {
    let drop_everywhere = |item: &str| {
        let endings = [",", ")", "]", "|"];
        let drop_from =
            |line: &String| endings.iter().fold(line.clone(), |line, end| line.replace(&format!(", {item}{end}"), end));
        lines.iter().map(drop_from).collect::<Vec<_>>()
    };
    let items = lines[at].split(", ").skip(1);
    let spellings = items.flat_map(|item| [item, item.trim_end_matches([')', ']', '|'])]);
    let mut candidates: Vec<_> = spellings.map(drop_everywhere).filter(|candidate| candidate != lines).collect();
    candidates.dedup();
    candidates
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Shrinks while every word stays, and each `begin` and `def` has its `end`.
    fn keeping(words: &[&str], program: &str) -> String {
        let count = |text: &str, word| text.lines().filter(|line| first_word(line) == word).count();
        let parses = |text: &str| count(text, "begin") + count(text, "def") == count(text, "end");
        shrink(program, |text| Ok(parses(text) && words.iter().all(|word| text.contains(word)))).unwrap()
    }

    const PROGRAM: &str = "a\ndef f\n  b\n  begin\n    c\n    d\n  rescue\n    x\n  ensure\n    y\n  end\nend\nz\n";

    #[test]
    fn statements_go_and_bodies_leave_their_wrappers() {
        assert_eq!(keeping(&["c\n", "z"], PROGRAM), "c\nz\n");
    }

    #[test]
    fn a_needed_clause_keeps_its_statement_but_not_the_other_clauses() {
        assert_eq!(keeping(&["y"], PROGRAM), "begin\nensure\n  y\nend\n");
    }

    #[test]
    fn an_expression_shrinks_to_the_part_that_matters() {
        assert_eq!(keeping(&["* b"], "show(((a + 2) - ((c / 3) * b)))\n"), "show((1 * b))\n");
    }

    #[test]
    fn a_parameter_goes_together_with_its_argument() {
        let is_consistent = |text: &str| text.matches(", b").count() != 1 && text.matches(", c").count() == 2;
        let shrunk = shrink("def f(a, b, c) = 1\nf(a, b, c)\n", |text| Ok(is_consistent(text))).unwrap();
        assert_eq!(shrunk, "def f(a, c) = 1\nf(a, c)\n");
    }

    fn lines(program: &str) -> Vec<String> {
        program.lines().map(str::to_owned).collect()
    }

    #[test]
    fn a_method_that_is_called_once_moves_to_its_call() {
        let program = "def hot(a)\n  a + 1\nend\nloop do\n  show(hot(a))\nend\n";
        assert_eq!(text(&inlined(&lines(program), 0).unwrap()), "loop do\n  a + 1\nend\n");
        assert_eq!(inlined(&lines(&format!("{program}hot(2)\n")), 0), None);
    }

    #[test]
    fn a_definition_gives_way_to_what_needs_none() {
        let candidates = |program| replaced(&lines(program), 0).concat();
        assert_eq!(candidates("class Sub < Base\nend\n[Sub, Subs]"), ["[Base, Subs]", "[Object, Subs]"]);
        assert_eq!(candidates("def tick = (a + 1)\n[tick]"), ["[p]", "[(a + 1)]"]);
    }

    #[test]
    fn a_line_loses_its_condition_and_its_other_statement() {
        assert_eq!(keeping(&["b"], "a; b if c\n"), "b\n");
    }

    #[test]
    fn an_error_of_the_test_ends_shrinking() {
        assert_eq!(shrink(PROGRAM, |_| anyhow::bail!("gone")).unwrap_err().to_string(), "gone");
    }
}
