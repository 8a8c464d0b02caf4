//! The ways to name methods: as `--list-compiled` writes them, and as Ruby's documentation and backtraces do.

use percent_encoding::percent_decode_str;

use vm::{Class, Id, Iseq, Name};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// As the user wrote it.
    pub text: String,
    label: Glob,
    /// What else the label means, if it starts with a class.
    qualified: Option<QualifiedName>,
    /// This need only match the end of a file's path, from a slash on.
    path: Glob,
    line: Option<i64>,
}

impl Pattern {
    pub fn parse(typed: &str) -> Result<Self, String> {
        let text = unquoted(typed.trim());
        let (label, path, line) = as_in_backtrace(text).unwrap_or_else(|| as_listed(text));
        if label.is_empty() {
            return Err("it names no method, where * would stand for any".into());
        }
        Ok(Self {
            text: text.into(),
            label: Glob::new(label),
            qualified: QualifiedName::parse(label),
            path: Glob::new(path.trim_start_matches("./")),
            line,
        })
    }

    pub fn matches(&self, iseq: Iseq, name: Name) -> bool {
        let is_in_file = || {
            let path = name.path.bytes();
            (0..=path.len()).any(|start| (start == 0 || path[start - 1] == b'/') && self.path.matches(&path[start..]))
        };
        self.line.is_none_or(|line| line == name.line)
            && (self.label.matches(name.label.bytes())
                || self.qualified.as_ref().is_some_and(|it| it.matches(iseq, name)))
            && is_in_file()
    }

    /// Why it has matched nothing, as far as the program now tells.
    pub fn flaw(&self) -> String {
        let place = match self.line {
            Some(line) => format!(" that starts on line {line} of such a file"),
            None if self.path != Glob::new("*") => " in such a file".into(),
            None => String::new(),
        };
        let flaw = self.qualified.as_ref().and_then(QualifiedName::flaw);
        flaw.unwrap_or_else(|| format!("no such method{place} was hot enough to compile"))
    }
}

fn unquoted(text: &str) -> &str {
    let inside = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    [('\'', '\''), ('"', '"'), ('`', '\'')].into_iter().find_map(inside).unwrap_or(text)
}

/// A label, a path, and the line where the method starts.
type Parts<'a> = (&'a str, &'a str, Option<i64>);

/// `LABEL[@FILE[:LINE]]`
fn as_listed(text: &str) -> Parts<'_> {
    // `-@` and `+@` are labels.
    let (label, place) = text.rsplit_once('@').filter(|(_, place)| !place.is_empty()).unwrap_or((text, "*"));
    let numbered = place.rsplit_once(':').and_then(|(path, line)| Some((label, path, Some(line.parse().ok()?))));
    numbered.unwrap_or((label, place, None))
}

/// `[from ]FILE:LINE:in 'LABEL'`, whose line is any of the method's.
fn as_in_backtrace(text: &str) -> Option<Parts<'_>> {
    let (place, label) = text.split_once(":in ").or_else(|| text.split_once(":in%20"))?;
    let (path, _line) = place.rsplit_once(':').filter(|_| unquoted(label) != label)?;
    Some((unquoted(label), path.trim_start_matches("from ").trim_start_matches("from%20"), None))
}

/// A method of a class or a module, or a block in one: `Order#total`, `Order.find` or `block in Order#total`.
#[derive(Clone, Debug, PartialEq, Eq)]
struct QualifiedName {
    /// `block in ` or its like, or nothing.
    nesting: Glob,
    /// Its path. `None` stands for any.
    owner: Option<String>,
    is_singleton: bool,
    name: Glob,
}

impl QualifiedName {
    fn parse(label: &str) -> Option<Self> {
        let label = label.replace("%20", " ");
        let (nesting, rest) = label.split_at(label.rfind(" in ").map_or(0, |at| at + " in ".len()));
        let of_class = || rest.split_once('.').or_else(|| rest.rsplit_once("::"));
        let (owner, name) = rest.split_once('#').or_else(of_class)?;
        let owner = percent_decode_str(owner.trim_start_matches("::")).decode_utf8().ok()?;
        Some(Self {
            nesting: Glob::new(nesting),
            owner: (!matches!(&*owner, "" | "*" | "self")).then(|| owner.into_owned()),
            is_singleton: !rest.contains('#'),
            name: Glob::new(name.strip_suffix("()").unwrap_or(name)),
        })
    }

    /// Code does not know its class. So this looks the method up, and sees whether the code is written in it.
    fn matches(&self, iseq: Iseq, name: Name) -> bool {
        let (nesting, base) = name.split_label();
        if self.owner.is_none() {
            return self.nesting.matches(nesting) && self.name.matches(base);
        }
        let Some(code) = self.code(base) else { return false };
        if code == iseq {
            self.nesting.matches(b"")
        } else {
            self.nesting.matches(nesting) && std::iter::successors(iseq.parent(), |it| it.parent()).any(|it| it == code)
        }
    }

    /// A name with a star stands for `candidate` if that fits, but for nothing that the class only inherits.
    fn code(&self, candidate: &[u8]) -> Option<Iseq> {
        let (class, literal) = (self.class()?, self.name.as_literal());
        let name = literal.or_else(|| self.name.matches(candidate).then_some(candidate))?;
        let method = class.definition(Id::existing(str::from_utf8(name).ok()?)?)?;
        method.written_code().filter(|_| literal.is_some() || method.owner() == Some(class))
    }

    fn class(&self) -> Option<Class> {
        let owner = Class::at_path(self.owner.as_ref()?)?;
        if self.is_singleton { owner.value().class() } else { Some(owner) }
    }

    fn flaw(&self) -> Option<String> {
        let owner = self.owner.as_ref()?;
        if self.class().is_none() {
            return Some(format!("no class or module has the full name {owner}"));
        }
        let (name, kind) = (self.name.as_literal()?, if self.is_singleton { "class" } else { "instance" });
        let flaw = || format!("{owner} has no {kind} method {} that is written in Ruby", String::from_utf8_lossy(name));
        self.code(name).is_none().then(flaw)
    }
}

/// The pieces between its stars.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Glob(Vec<Vec<u8>>);

impl Glob {
    fn new(text: &str) -> Self {
        Self(text.split('*').map(|piece| percent_decode_str(piece).collect()).collect())
    }

    fn as_literal(&self) -> Option<&[u8]> {
        if let [only] = &self.0[..] { Some(only) } else { None }
    }

    fn matches(&self, text: &[u8]) -> bool {
        let [first, middle @ .., last] = &self.0[..] else { return self.0[0] == text };
        let after = |start: usize, piece: &Vec<u8>| {
            (start..=text.len()).find(|&at| text[at..].starts_with(piece)).map(|at| at + piece.len())
        };
        text.starts_with(first)
            && middle.iter().try_fold(first.len(), after).is_some_and(|at| text[at..].ends_with(last))
    }
}
