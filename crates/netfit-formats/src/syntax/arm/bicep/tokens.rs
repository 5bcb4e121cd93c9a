//! Bicep's words, strings and brackets.

use crate::syntax::{MAX_DEPTH, Text};

pub struct Token {
    /// All of it, with its quotes or brackets.
    pub text: Text,
    /// Where it starts in the file.
    pub offset: usize,
    /// What stands between its brackets.
    pub inside: Vec<Token>,
}

impl Token {
    pub fn is(&self, word: &str) -> bool {
        self.text == word
    }

    /// What stands between the quotes of a string. Any other token as it is.
    pub fn unquoted(&self) -> Text {
        let inside = self.text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        self.text.part(inside.unwrap_or(&self.text))
    }
}

/// Never fails: it is for the compiler to say what is wrong with a file.
pub fn scan(text: &Text) -> Vec<Token> {
    Scanner { text, at: 0 }.tokens(0)
}

struct Scanner<'a> {
    text: &'a Text,
    at: usize,
}

impl Scanner<'_> {
    /// Up to and over the bracket that closes this level.
    fn tokens(&mut self, depth: usize) -> Vec<Token> {
        let mut tokens = Vec::new();
        while let Some(first) = self.text[self.at..].chars().next() {
            let (offset, rest) = (self.at, &self.text[self.at..]);
            let through = |end: &str, from: usize| {
                rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len())
            };
            let mut inside = Vec::new();
            self.at += first.len_utf8();
            match first {
                '/' | '#' if first == '#' || rest.starts_with("//") => {
                    self.at = offset + rest.find('\n').unwrap_or(rest.len());
                    continue;
                }
                '/' if rest.starts_with("/*") => {
                    self.at = offset + through("*/", 2);
                    continue;
                }
                ' ' | '\t' | '\r' => continue,
                ')' | ']' | '}' if depth > 0 => break,
                '(' | '[' | '{' if depth < MAX_DEPTH => inside = self.tokens(depth + 1),
                '\'' if rest.starts_with("'''") => self.at = offset + through("'''", 3),
                '\'' => self.string(depth),
                _ if is_in_word(first) => {
                    self.at = offset + rest.find(|c| !is_in_word(c)).unwrap_or(rest.len())
                }
                _ => {}
            }
            tokens.push(Token { text: self.text.slice(offset..self.at), offset, inside });
        }
        tokens
    }

    fn string(&mut self, depth: usize) {
        let mut escaped = false;
        while let Some(character) = self.text[self.at..].chars().next().filter(|character| *character != '\n')
        {
            self.at += character.len_utf8();
            match character {
                _ if std::mem::take(&mut escaped) => {}
                '\\' => escaped = true,
                '\'' => return,
                '{' if depth < MAX_DEPTH && self.text[..self.at].ends_with("${") => {
                    drop(self.tokens(depth + 1))
                }
                _ => {}
            }
        }
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The tokens of each statement, member or item. Decorators are left out.
pub fn statements(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    // A condition's `?` and `:` may start a line.
    let goes_on = |token: &Token| token.is("?") || token.is(":");
    let lines =
        tokens.chunk_by(move |last, next| !(last.is("\n") || last.is(",")) || goes_on(next) || next.is("\n"));
    lines
        .map(|line| {
            &line[..line
                .iter()
                .rposition(|token| !token.is("\n") && !token.is(","))
                .map_or(0, |last| last + 1)]
        })
        .filter(|line| line.first().is_some_and(|first| !first.is("@")))
}
