//! What a Rust file imports from its crate's root, and which types it defines.

use anyhow::{Result, anyhow};
use proc_macro2::{Delimiter, TokenStream, TokenTree};

#[derive(Debug, Default, PartialEq)]
pub struct Outline {
    /// The first name of each path that starts at the crate's root, or `*`.
    pub imports: Vec<String>,
    /// Not those of unit tests.
    pub types: Vec<String>,
    pub words: Vec<String>,
}

fn word(token: Option<&TokenTree>) -> Option<String> {
    if let Some(TokenTree::Ident(word)) = token { Some(word.to_string()) } else { None }
}

fn is_mark(token: Option<&TokenTree>, mark: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == mark)
}

/// What follows the `::` that `tokens` start with.
fn after_colons(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    (is_mark(tokens.first(), ':') && is_mark(tokens.get(1), ':')).then(|| &tokens[2..])
}

fn tokens(source: &str) -> Result<Vec<TokenTree>> {
    Ok(source.parse::<TokenStream>().map_err(|error| anyhow!("{error}"))?.into_iter().collect())
}

impl Outline {
    /// `depth` is how many modules lie between the file's and the crate's root, its own included.
    pub fn of(source: &str, depth: usize) -> Result<Self> {
        let mut outline = Self::default();
        outline.scan(&tokens(source)?, depth, true);
        Ok(outline)
    }

    fn scan(&mut self, tokens: &[TokenTree], depth: usize, has_items: bool) {
        for (at, token) in tokens.iter().enumerate() {
            let before = |distance| at.checked_sub(distance).and_then(|at| tokens.get(at));
            let starts_path = !(is_mark(before(1), ':') && word(before(3)).is_some_and(|word| word == "super"));
            match (token, word(Some(token)).as_deref()) {
                (TokenTree::Group(group), _) => {
                    let inner: Vec<_> = group.stream().into_iter().collect();
                    let is_module = word(before(2)).is_some_and(|word| word == "mod");
                    if word(before(2)).is_some_and(|word| word == "handles") && is_mark(before(1), '!') {
                        self.types.extend(inner.iter().filter_map(|token| word(Some(token))));
                    }
                    let has_items = has_items && is_module && word(before(1)).is_some_and(|name| name != "tests");
                    self.scan(&inner, depth + usize::from(is_module), has_items);
                }
                (_, Some("crate")) => after_colons(&tokens[at + 1..]).into_iter().for_each(|rest| self.follow(rest, 0)),
                (_, Some("super")) if starts_path => self.follow(&tokens[at..], depth),
                (_, Some("struct" | "enum" | "trait" | "type")) if has_items => {
                    self.types.extend(word(tokens.get(at + 1)))
                }
                (_, Some(other)) => self.words.push(other.to_owned()),
                _ => {}
            }
        }
    }

    /// For the rest of a path, or of a tree of them, that has come to a module this deep.
    fn follow(&mut self, path: &[TokenTree], depth: usize) {
        match (path.first(), word(path.first())) {
            (Some(TokenTree::Group(group)), _) if group.delimiter() == Delimiter::Brace => {
                let branches: Vec<_> = group.stream().into_iter().collect();
                branches.split(|token| is_mark(Some(token), ',')).for_each(|branch| self.follow(branch, depth));
            }
            (_, Some(name)) if name == "super" => {
                after_colons(&path[1..]).into_iter().for_each(|rest| self.follow(rest, depth.saturating_sub(1)));
            }
            (_, Some(name)) if depth == 0 => self.imports.push(name),
            (star, None) if depth == 0 && is_mark(star, '*') => self.imports.push("*".into()),
            _ => {}
        }
    }
}

/// Each name in the `use` declarations of a crate's root, with the module that its declaration starts from.
pub fn reexports(root: &str) -> Result<Vec<(String, String)>> {
    fn words(tokens: impl IntoIterator<Item = TokenTree>) -> Vec<String> {
        let of = |token| match token {
            TokenTree::Group(group) => words(group.stream()),
            other => word(Some(&other)).into_iter().collect(),
        };
        tokens.into_iter().flat_map(of).collect()
    }
    let declaration = |tokens: &[TokenTree]| {
        let start = tokens.iter().position(|token| word(Some(token)).is_some_and(|word| word == "use"))?;
        let mut names =
            words(tokens[start + 1..].to_vec()).into_iter().filter(|name| name != "self" && name != "crate");
        let module = names.next()?;
        Some(names.map(move |name| (name, module.clone())))
    };
    Ok(tokens(root)?.split(|token| is_mark(Some(token), ';')).filter_map(declaration).flatten().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_that_reach_the_root_are_imports() {
        let source = "use crate::{a::{x, y}, b}; use super::near; use super::super::{c, d::z}; // crate::no
            fn f() { m!(crate::e::g()); let _: super::super::h::T; }
            mod tests { use super::*; use super::super::super::i; }";
        assert_eq!(Outline::of(source, 2).unwrap().imports, ["a", "b", "c", "d", "e", "h", "i"]);
        assert_eq!(Outline::of("use super::*;", 1).unwrap().imports, ["*"]);
    }

    #[test]
    fn types_are_those_of_modules() {
        let source = "struct A; impl T for A { type Item = u8; } mod m { pub enum B {} } handles! { C; } mod tests { struct D; }";
        assert_eq!(Outline::of(source, 1).unwrap().types, ["A", "B", "C"]);
    }

    #[test]
    fn a_reexport_leads_to_its_module() {
        let found = reexports("mod a; pub use a::{B, inner::C};").unwrap();
        assert!(found.contains(&("B".into(), "a".into())) && found.contains(&("C".into(), "a".into())));
    }
}
