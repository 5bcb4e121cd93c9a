//! The declarations of a `.bicep` or `.bicepparam` file. Objects and arrays are trees; any other expression is text.

use netfit_core::Span;

use super::tokens::{self, Token, statements};
use crate::syntax::{Node, Text};

/// A loop is a map with this one key.
pub const LOOP_BODY: &str = "[for]";

pub struct Outline {
    pub(super) start: Span,
    /// Each with its value or default. Null where it has none.
    pub parameters: Vec<(Text, Node)>,
    /// The template that a parameter file is for.
    pub using: Option<Text>,
    pub(super) imports: Vec<Text>,
    pub(super) variables: Vec<(Text, Node)>,
    pub(super) outputs: Vec<(Text, Node)>,
    pub(super) declarations: Vec<Declaration>,
}

/// A resource or a module.
pub struct Declaration {
    /// `parent::child` for a resource inside another.
    pub symbol: String,
    /// A resource's type as written, or a module's path.
    pub target: Text,
    /// A resource's type in full, without its version.
    pub kind: String,
    pub is_module: bool,
    pub existing: bool,
    pub body: Node,
}

impl Outline {
    pub fn of(file: &Text) -> Outline {
        let mut outline = Outline {
            start: file.part(file.lines().next().unwrap_or(file)).span(),
            parameters: Vec::new(),
            using: None,
            imports: Vec::new(),
            variables: Vec::new(),
            outputs: Vec::new(),
            declarations: Vec::new(),
        };
        for statement in statements(&tokens::scan(file)) {
            let [keyword, name, ..] = statement else { continue };
            let named =
                || (name.text.clone(), assigned(statement, file).unwrap_or(Node::Null(name.text.span())));
            match keyword.text.as_str() {
                "param" => outline.parameters.push(named()),
                "var" => outline.variables.push(named()),
                "output" => outline.outputs.push(named()),
                "using" => outline.using = Some(name.unquoted()),
                "import" => outline.imports.extend(statement.last().map(Token::unquoted)),
                _ => outline.declare(statement, None, file),
            }
        }
        outline
    }

    /// The path of each module, or its address in a registry.
    pub fn modules(&self) -> impl Iterator<Item = &Text> {
        self.declarations.iter().filter(|one| one.is_module).map(|module| &module.target)
    }

    /// The paths of the other files that the compiler reads for this one.
    pub fn paths(&self) -> impl Iterator<Item = &Text> {
        self.modules().chain(&self.imports).chain(&self.using)
    }

    /// The type of each resource that the file deploys itself.
    pub fn kinds(&self) -> impl Iterator<Item = &str> {
        self.declarations.iter().filter(|one| !one.is_module && !one.existing).map(|one| one.kind.as_str())
    }

    /// `parent` is the symbol and the type of the resource that the statement stands in.
    fn declare(&mut self, statement: &[Token], parent: Option<(&str, &str)>, file: &Text) {
        let [keyword, name, target, next, ..] = statement else { return };
        let Some(body) = body_of(statement).filter(|_| keyword.is("resource") || keyword.is("module")) else {
            return;
        };
        if !target.text.starts_with('\'') || name.is(":") {
            return;
        }
        let target = target.unquoted();
        let own_kind = target.split('@').next().unwrap_or_default();
        let (symbol, kind) = match parent {
            Some((symbol, _)) if own_kind.contains('/') => {
                (format!("{symbol}::{}", name.text), own_kind.to_owned())
            }
            Some((symbol, kind)) => (format!("{symbol}::{}", name.text), format!("{kind}/{own_kind}")),
            None => (name.text.to_string(), own_kind.to_owned()),
        };
        statements(&body.inside).for_each(|inner| self.declare(inner, Some((&symbol, &kind)), file));
        let (is_module, existing) = (keyword.is("module"), next.is("existing"));
        self.declarations.push(Declaration {
            symbol,
            target,
            kind,
            is_module,
            existing,
            body: object(body, file),
        });
    }
}

/// The object that ends a declaration, after any condition and inside any loop.
fn body_of(tokens: &[Token]) -> Option<&Token> {
    let last = tokens.iter().rfind(|token| !token.is("\n"))?;
    if last.text.starts_with('[') {
        body_of(&last.inside)
    } else {
        Some(last).filter(|last| last.text.starts_with('{'))
    }
}

fn assigned(statement: &[Token], file: &Text) -> Option<Node> {
    node(&statement[statement.iter().position(|token| token.is("="))? + 1..], file)
}

fn node(tokens: &[Token], file: &Text) -> Option<Node> {
    let is_content = |token: &Token| !token.is("\n");
    Some(match &tokens[tokens.iter().position(is_content)?..=tokens.iter().rposition(is_content)?] {
        [only] if only.text.starts_with('{') => object(only, file),
        [only] if only.text.starts_with('[') => array(only, file),
        [only] => Node::Scalar(only.unquoted()),
        [first, .., last] => Node::Scalar(file.slice(first.offset..last.offset + last.text.len())),
        [] => return None,
    })
}

fn object(braces: &Token, file: &Text) -> Node {
    let entry = |member: &[Token]| match member {
        [key, colon, value @ ..] if colon.is(":") => Some((key.unquoted(), node(value, file)?)),
        _ => None,
    };
    Node::Map(statements(&braces.inside).filter_map(entry).collect(), braces.text.span())
}

fn array(brackets: &Token, file: &Text) -> Node {
    let (inside, at) = (&brackets.inside, brackets.text.span());
    if !inside.iter().find(|token| !token.is("\n")).is_some_and(|first| first.is("for")) {
        return Node::List(statements(inside).filter_map(|item| node(item, file)).collect(), at);
    }
    let body =
        inside.iter().position(|token| token.is(":")).and_then(|colon| node(&inside[colon + 1..], file));
    Node::Map(body.map(|body| (Text::standing_for(LOOP_BODY, at), body)).into_iter().collect(), at)
}
