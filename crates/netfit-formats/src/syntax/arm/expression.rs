//! The language between the square brackets.

use netfit_core::Span;

use super::{Result, Value};
use crate::syntax::{MAX_DEPTH, SyntaxError, Text};

pub enum Expression {
    Literal(Value),
    Call(Text, Vec<Expression>, Span),
    /// A value, and the names and indexes that lead into it.
    Access(Box<Expression>, Vec<Expression>, Span),
}

/// Parses what stands between the brackets. Text that is no expression gives an unknown, as it may be the value
/// of a setting that does not matter.
pub fn parse(text: &Text) -> Result<Expression> {
    let mut parser = Parser { text, rest: text, too_deep: false };
    match parser.expression(0).filter(|_| parser.rest.trim().is_empty()) {
        Some(expression) => Ok(expression),
        None if parser.too_deep => Err(SyntaxError::too_deep(text)),
        None => {
            let (written, why) = ([Value::String(text.clone())], "it is not a valid template expression");
            Ok(Expression::Literal(Value::unknown_from("expression", &written, why, text.span())))
        }
    }
}

struct Parser<'a> {
    text: &'a Text,
    rest: &'a str,
    too_deep: bool,
}

impl Parser<'_> {
    fn expression(&mut self, depth: usize) -> Option<Expression> {
        if depth > MAX_DEPTH {
            self.too_deep = true;
            return None;
        }
        self.rest = self.rest.trim_start();
        let start = self.offset();
        let head = match self.rest.chars().next()? {
            '\'' => Expression::Literal(Value::String(self.string()?)),
            '-' | '0'..='9' => {
                let digits = self.take_while(|c| c == '-' || c.is_ascii_digit())?;
                Expression::Literal(Value::Int(digits.parse().ok()?, digits.span()))
            }
            _ => {
                let name = self.take_while(|c| c == '.' || is_in_name(c))?;
                Expression::Call(name, self.arguments(depth)?, self.span_from(start))
            }
        };
        let mut path = Vec::new();
        loop {
            if self.eat('.') {
                path.push(Expression::Literal(Value::String(self.take_while(is_in_name)?)));
            } else if self.eat('[') {
                path.push(self.expression(depth + 1).filter(|_| self.eat(']'))?);
            } else if path.is_empty() {
                return Some(head);
            } else {
                return Some(Expression::Access(Box::new(head), path, self.span_from(start)));
            }
        }
    }

    fn arguments(&mut self, depth: usize) -> Option<Vec<Expression>> {
        let mut arguments = Vec::new();
        self.eat('(').then_some(())?;
        while !self.eat(')') {
            (arguments.is_empty() || self.eat(',')).then_some(())?;
            arguments.push(self.expression(depth + 1)?);
        }
        Some(arguments)
    }

    /// In a string, a quote is written twice.
    fn string(&mut self) -> Option<Text> {
        let (start, mut parts) = (self.offset(), Vec::new());
        while let Some(inside) = self.rest.strip_prefix('\'') {
            let end = inside.find('\'')?;
            self.rest = &inside[end + 1..];
            parts.push(self.text.part(&inside[..end + usize::from(self.rest.starts_with('\''))]));
        }
        Some(Text::concat(&parts, self.span_from(start)))
    }

    fn take_while(&mut self, fits: impl Fn(char) -> bool) -> Option<Text> {
        let rest = self.rest.trim_start();
        let (taken, rest) = rest.split_at(rest.find(|c| !fits(c)).unwrap_or(rest.len()));
        self.rest = rest;
        (!taken.is_empty()).then(|| self.text.part(taken))
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    fn span_from(&self, start: usize) -> Span {
        self.text.slice(start..self.offset()).span()
    }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}
