//! The regular part of Ruby's regexp syntax, as it applies to ASCII text.
//!
//! It refuses whatever is not regular, depends on an encoding, or makes the VM warn. The source is known to be valid.

/// ASCII characters, as bits.
pub type Set = u128;

const NESTING_LIMIT: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    pub ignores_case: bool,
    pub is_extended: bool,
    pub dot_takes_newline: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assertion {
    TextStart,
    TextEnd,
    /// Or before a newline that ends the text.
    LastLineEnd,
    LineStart,
    LineEnd,
    Boundary(bool),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tree {
    One(Set),
    Assert(Assertion),
    Sequence(Vec<Tree>),
    Either(Vec<Tree>),
    /// At least and at most so many times. Greed makes no difference to whether there is a match.
    Repeat(Box<Tree>, u32, Option<u32>),
}

const fn span(first: u8, last: u8) -> Set {
    (Set::MAX << first) & (Set::MAX >> (127 - last))
}

const fn only(character: u8) -> Set {
    1 << character
}

const DIGIT: Set = span(b'0', b'9');
const UPPER: Set = span(b'A', b'Z');
const LOWER: Set = span(b'a', b'z');
const HEX: Set = DIGIT | span(b'A', b'F') | span(b'a', b'f');
const SPACE: Set = span(b'\t', b'\r') | only(b' ');
pub const WORD: Set = DIGIT | UPPER | LOWER | only(b'_');
pub const NEWLINE: Set = only(b'\n');

const NAMED_SETS: [(&str, Set); 8] = [
    ("[:alnum:]", DIGIT | UPPER | LOWER),
    ("[:alpha:]", UPPER | LOWER),
    ("[:blank:]", only(b' ') | only(b'\t')),
    ("[:digit:]", DIGIT),
    ("[:lower:]", LOWER),
    ("[:space:]", SPACE),
    ("[:upper:]", UPPER),
    ("[:xdigit:]", HEX),
];

impl Tree {
    fn parts(&self) -> &[Self] {
        match self {
            Self::One(_) | Self::Assert(_) => &[],
            Self::Sequence(parts) | Self::Either(parts) => parts,
            Self::Repeat(part, ..) => std::slice::from_ref(part),
        }
    }

    fn has_dot_star(&self) -> bool {
        matches!(self, Self::Repeat(part, 0, None) if matches!(**part, Self::One(set) if set | NEWLINE == Set::MAX))
            || self.parts().iter().any(Self::has_dot_star)
    }

    /// How deeply repeats that keep a count are nested.
    fn counters(&self) -> usize {
        let is_counted = matches!(*self, Self::Repeat(_, least, most) if most.unwrap_or(least) > 1);
        usize::from(is_counted) + self.parts().iter().map(Self::counters).max().unwrap_or(0)
    }

    /// Whether a match can start with an assertion that may fail at the start of a line, and hold later.
    fn can_start_within_line(&self) -> bool {
        let first = match self {
            Self::Assert(assertion) => return !matches!(assertion, Assertion::TextStart | Assertion::LineStart),
            Self::Sequence(parts) => parts.split_inclusive(|part| !part.can_be_empty()).next().unwrap_or_default(),
            _ => self.parts(),
        };
        first.iter().any(Self::can_start_within_line)
    }

    fn can_be_empty(&self) -> bool {
        match self {
            Self::One(_) => false,
            Self::Assert(_) => true,
            Self::Sequence(parts) => parts.iter().all(Self::can_be_empty),
            Self::Either(choices) => choices.iter().any(Self::can_be_empty),
            Self::Repeat(part, least, _) => *least == 0 || part.can_be_empty(),
        }
    }
}

pub fn parse(source: &str, flags: Flags) -> Option<Tree> {
    let mut parser = Parser { rest: source, flags, starts_extended: flags.is_extended, depth: 0 };
    let tree = source.is_ascii().then(|| parser.choices())?.filter(|_| parser.rest.is_empty())?;
    // The VM tries a leading `.*` only at the starts of lines, even after `\b`, and so misses some matches.
    let is_missed = tree.has_dot_star() && tree.can_start_within_line();
    // Over nested counts it can take exponential time, and so run into a timeout.
    (!is_missed && tree.counters() < 2).then_some(tree)
}

struct Parser<'a> {
    rest: &'a str,
    flags: Flags,
    starts_extended: bool,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<u8> {
        self.rest.bytes().next().inspect(|_| self.rest = &self.rest[1..])
    }

    /// The text before `end`, which is skipped too.
    fn until(&mut self, end: char) -> Option<&'a str> {
        self.rest.split_once(end).map(|(before, rest)| (before, self.rest = rest).0)
    }

    fn skip_layout(&mut self) {
        while self.flags.is_extended {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r', '\x0c']);
            if !self.eat("#") {
                break;
            }
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
        }
    }

    fn choices(&mut self) -> Option<Tree> {
        let mut choices = vec![self.sequence()?];
        while self.eat("|") {
            choices.push(self.sequence()?);
        }
        if choices.len() == 1 { choices.pop() } else { Some(Tree::Either(choices)) }
    }

    fn sequence(&mut self) -> Option<Tree> {
        let mut parts = Vec::new();
        self.skip_layout();
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            let atom = self.atom()?;
            self.skip_layout();
            parts.push(self.repeated(atom)?);
            self.skip_layout();
        }
        if parts.len() == 1 { parts.pop() } else { Some(Tree::Sequence(parts)) }
    }

    fn repeated(&mut self, atom: Tree) -> Option<Tree> {
        if !self.rest.starts_with(['*', '+', '?', '{']) {
            return Some(atom);
        }
        let (least, most) = match self.next()? {
            b'*' => (0, None),
            b'+' => (1, None),
            b'?' => (0, Some(1)),
            _ => self.counts()?,
        };
        // `{2}?` is optional, not lazy. It is refused with every other quantifier that follows one.
        _ = Some(least) != most && self.eat("?");
        // Backtracking leaves a loop after a turn that took nothing.
        let is_plain = !matches!(atom, Tree::Repeat(..) | Tree::Assert(_)) && (most == Some(1) || !atom.can_be_empty());
        is_plain.then(|| Tree::Repeat(Box::new(atom), least, most))
    }

    fn counts(&mut self) -> Option<(u32, Option<u32>)> {
        let number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?;
        let text = self.until('}')?;
        let (least, most) = text.split_once(',').unwrap_or((text, text));
        let (least, most) = (number(least)?, if most.is_empty() { None } else { Some(number(most)?) });
        most.is_none_or(|most| least <= most && most > 0).then_some((least, most))
    }

    fn atom(&mut self) -> Option<Tree> {
        use Assertion::*;
        let assertions = [
            ("^", LineStart),
            ("$", LineEnd),
            (r"\A", TextStart),
            (r"\z", TextEnd),
            (r"\Z", LastLineEnd),
            (r"\b", Boundary(true)),
            (r"\B", Boundary(false)),
        ];
        if let Some((_, assertion)) = assertions.into_iter().find(|(text, _)| self.eat(text)) {
            return Some(Tree::Assert(assertion));
        }
        Some(Tree::One(match self.next()? {
            b'(' => return self.group(),
            b'[' => self.class()?,
            b'.' if self.flags.dot_takes_newline => Set::MAX,
            b'.' => !NEWLINE,
            b'\\' => self.escape().map(|set| self.in_any_case(set))?,
            b'*' | b'+' | b'?' | b'{' | b']' => return None,
            character => self.in_any_case(only(character)),
        }))
    }

    fn group(&mut self) -> Option<Tree> {
        let outer = self.flags;
        if self.eat("?<") {
            self.until('>').filter(|name| name.starts_with(|first: char| first.is_ascii_alphabetic()))?;
        } else if self.eat("?") {
            let mut is_on = true;
            for letter in self.until(':')?.chars() {
                match letter {
                    '-' => is_on = false,
                    'i' => self.flags.ignores_case = is_on,
                    'x' => self.flags.is_extended = is_on,
                    'm' => self.flags.dot_takes_newline = is_on,
                    _ => return None,
                }
            }
        }
        // After a group that switches `x` back, the VM loses track of where comments can be.
        (outer.is_extended == self.starts_extended || outer.is_extended == self.flags.is_extended).then_some(())?;
        self.depth += 1;
        let inside = (self.depth <= NESTING_LIMIT).then(|| self.choices())?.filter(|_| self.eat(")"));
        (self.flags, self.depth) = (outer, self.depth - 1);
        inside
    }

    /// After a backslash.
    fn escape(&mut self) -> Option<Set> {
        let letter = self.next()?;
        let shorthands = [(b'd', DIGIT), (b'h', HEX), (b's', SPACE), (b'w', WORD)];
        if let Some((_, set)) = shorthands.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(&letter)) {
            return Some(if letter.is_ascii_lowercase() { set } else { !set });
        }
        Some(only(match letter {
            b't' => b'\t',
            b'n' => b'\n',
            b'v' => 0x0b,
            b'f' => 0x0c,
            b'r' => b'\r',
            b'e' => 0x1b,
            b'x' => {
                let mut digit = || char::from(self.next()?).to_digit(16);
                u8::try_from(digit()? * 16 + digit()?).ok().filter(u8::is_ascii)?
            }
            _ => Some(letter).filter(|&letter| letter.is_ascii_punctuation() || letter == b' ')?,
        }))
    }

    /// After its opening bracket.
    fn class(&mut self) -> Option<Set> {
        let (is_negated, mut set) = (self.eat("^"), 0);
        while set == 0 || !self.eat("]") {
            let first = self.member(set == 0).filter(|&first| {
                !self.rest.starts_with("--") && (first != only(b'-') || !self.rest.starts_with('-'))
            })?;
            let members = if !self.rest.starts_with("-]") && self.eat("-") {
                let [first, last] =
                    [first, self.member(false)?].map(|end| end.is_power_of_two().then(|| end.ilog2() as u8));
                Some(span(first?, last?)).filter(|&span| span != 0)?
            } else {
                first
            };
            set |= Some(members).filter(|members| members & set == 0)?;
        }
        Some(if is_negated { !self.in_any_case(set) } else { self.in_any_case(set) })
    }

    fn member(&mut self, is_first: bool) -> Option<Set> {
        // Some sets have letters beyond ASCII whose other case is in it.
        let is_sure = !self.flags.ignores_case;
        if let Some((_, set)) = NAMED_SETS.into_iter().find(|(name, _)| self.eat(name)) {
            return is_sure.then_some(set);
        }
        match self.next()? {
            b'\\' if !is_sure && self.rest.starts_with(['D', 'H', 'S', 'W']) => None,
            b'\\' => self.escape(),
            b'[' | b']' => None,
            b'&' if self.rest.starts_with('&') => None,
            b'-' if !is_first && !self.rest.starts_with(']') => None,
            character => Some(only(character)),
        }
    }

    fn in_any_case(&self, set: Set) -> Set {
        if self.flags.ignores_case { set | (set & UPPER) << 32 | (set & LOWER) >> 32 } else { set }
    }
}
