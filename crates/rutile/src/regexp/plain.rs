//! Whether the VM is sure to compile a regexp without a warning, so that a copy will do in place of compiling it again.
//!
//! It knows the common part of the syntax, and refuses the rest. The source is known to be valid.
#![forbid(unsafe_code)]

/// ASCII characters, as bits.
type Set = u128;

const NESTING_LIMIT: usize = 20;

#[derive(Clone, Copy)]
struct Flags {
    ignores_case: bool,
    is_extended: bool,
}

/// The VM warns of some repeats of repeats, even through a group.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Construct {
    Repeat,
    Other,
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
const WORD: Set = DIGIT | UPPER | LOWER | only(b'_');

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

/// The options are a Regexp's.
pub fn is_plain(source: &str, options: i32) -> bool {
    let flags = Flags { ignores_case: options & 1 != 0, is_extended: options & 2 != 0 };
    let mut parser = Parser { rest: source, flags, starts_extended: flags.is_extended, depth: 0 };
    source.is_ascii() && parser.choices().is_some() && parser.rest.is_empty()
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

    fn choices(&mut self) -> Option<Construct> {
        let mut whole = self.sequence()?;
        while self.eat("|") {
            whole = self.sequence().and(Some(Construct::Other))?;
        }
        Some(whole)
    }

    fn sequence(&mut self) -> Option<Construct> {
        let mut whole = None;
        self.skip_layout();
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            let atom = self.atom()?;
            self.skip_layout();
            let part = self.repeated(atom)?;
            whole = Some(whole.map_or(part, |_| Construct::Other));
            self.skip_layout();
        }
        whole.or(Some(Construct::Other))
    }

    fn repeated(&mut self, atom: Construct) -> Option<Construct> {
        if !self.rest.starts_with(['*', '+', '?', '{']) {
            return Some(atom);
        }
        let is_exact = self.next()? == b'{' && self.counts()?;
        // `{2}?` is optional, not lazy. It is refused with every other quantifier that follows one.
        _ = !is_exact && self.eat("?");
        (atom != Construct::Repeat).then_some(Construct::Repeat)
    }

    /// Gives whether the least and the most are the same.
    fn counts(&mut self) -> Option<bool> {
        let number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse::<u32>().ok())?;
        let text = self.until('}')?;
        let (least, most) = text.split_once(',').unwrap_or((text, text));
        let (least, most) = (number(least)?, if most.is_empty() { u32::MAX } else { number(most)? });
        (least <= most && most > 0).then_some(least == most)
    }

    fn atom(&mut self) -> Option<Construct> {
        if ![r"\A", r"\z", r"\Z", r"\b", r"\B", r"\G"].into_iter().any(|assertion| self.eat(assertion)) {
            match self.next()? {
                b'(' => return self.group(),
                b'[' => self.class()?,
                b'\\' => self.escape().map(drop)?,
                b'*' | b'+' | b'?' | b'{' | b']' => return None,
                _ => {}
            }
        }
        Some(Construct::Other)
    }

    fn group(&mut self) -> Option<Construct> {
        let outer = self.flags;
        let is_bare =
            ["?=", "?!", "?>", "?<=", "?<!"].into_iter().any(|kind| self.eat(kind)) || !self.rest.starts_with('?');
        if !is_bare && self.eat("?<") {
            self.until('>').filter(|name| name.starts_with(|first: char| first.is_ascii_alphabetic()))?;
        } else if !is_bare && self.eat("?") {
            let mut is_on = true;
            for letter in self.until(':')?.chars() {
                match letter {
                    '-' => is_on = false,
                    'i' => self.flags.ignores_case = is_on,
                    'x' => self.flags.is_extended = is_on,
                    'm' => {}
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

    /// After its opening bracket. The VM warns of a member that is given twice.
    fn class(&mut self) -> Option<()> {
        let mut set = 0;
        self.eat("^");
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
        Some(())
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
}
