//! Reads the words and punctuation of one line.

use std::fmt::Debug;
use std::str::FromStr;

use crate::text::lower_case;

pub type Parsed<T> = Result<T, String>;

/// What is left of a line. Spaces between tokens do not matter.
#[derive(Clone, Copy)]
pub struct LineCursor<'a>(pub &'a str);

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

impl<'a> LineCursor<'a> {
    pub fn expected<T>(self, wanted: &str) -> Parsed<T> {
        match self.0.trim() {
            "" => Err(format!("expected {wanted} at the end of the line")),
            rest => Err(format!("expected {wanted} at `{rest}`")),
        }
    }

    /// Consumes `token` if it comes next, and is not just the start of a longer word.
    pub fn eat(&mut self, token: &str) -> bool {
        let is_whole = |rest: &&str| !(token.ends_with(is_in_word) && rest.starts_with(is_in_word));
        self.0.trim_start().strip_prefix(token).filter(is_whole).inspect(|rest| self.0 = rest).is_some()
    }

    pub fn sees(mut self, token: &str) -> bool {
        self.eat(token)
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    pub fn finish(self) -> Parsed<()> {
        if self.0.trim().is_empty() { Ok(()) } else { self.expected("the end of the line") }
    }

    pub fn take_while(&mut self, mut belongs: impl FnMut(char) -> bool) -> &'a str {
        let text = self.0.trim_start();
        let taken;
        (taken, self.0) = text.split_at(text.find(|letter| !belongs(letter)).unwrap_or(text.len()));
        taken
    }

    pub fn word(&mut self) -> &'a str {
        self.take_while(is_in_word)
    }

    /// A value or a class's name. Between angle brackets, it may have any character.
    pub fn atom(&mut self) -> &'a str {
        let (is_symbol, mut depth) = (self.sees(":"), 0);
        self.take_while(|letter| {
            depth += if is_symbol { 0 } else { i32::from(letter == '<') - i32::from(letter == '>') };
            depth > 0 || !" ,)}".contains(letter)
        })
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        let start = *self;
        self.take_while(|letter| letter.is_ascii_digit() || letter == '-')
            .parse()
            .or_else(|_| start.expected("a number"))
    }

    pub fn hexadecimal(&mut self) -> Parsed<u32> {
        let start = *self;
        let number = self.word().strip_prefix("0x").and_then(|digits| u32::from_str_radix(digits, 16).ok());
        number.map_or_else(|| start.expected("a hexadecimal number"), Ok)
    }

    /// Consumes a name such as `v12` or `b3`, if one with this prefix comes next.
    pub fn numbered(&mut self, prefix: char) -> Option<u16> {
        let mut rest = *self;
        rest.word().strip_prefix(prefix)?.parse().ok().inspect(|_| *self = rest)
    }

    /// Consumes the name of one of these variants, after `prefix`.
    pub fn variant<T: Copy + Debug>(&mut self, prefix: &str, variants: &[T]) -> Option<T> {
        let mut rest = *self;
        let name = rest.word().strip_prefix(prefix).filter(|name| !name.is_empty())?;
        variants.iter().copied().find(|&variant| lower_case(variant) == name).inspect(|_| *self = rest)
    }

    /// Consumes one of the spellings in a table.
    pub fn one_of<T: Copy>(&mut self, table: &[(T, &str)]) -> Option<T> {
        table.iter().find(|(_, spelling)| self.eat(spelling)).map(|&(item, _)| item)
    }

    /// Items with commas between them, in brackets.
    pub fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
