//! The tags of a template.

use minijinja::machinery::ast::{self, Expr, Stmt};
use netfit_core::Span;

use super::collections::items;
use super::value::{IN_DOUBT, boolean, combined, either, list, map, scalar, truth};
use super::{Evaluated, Evaluator, Gap, printed};
use crate::syntax::{Node, Text};

/// What a template has printed so far.
type Output = Vec<Node>;

impl<'a> Evaluator<'a> {
    /// A template that prints one value and nothing else gives that value, and not its text.
    pub(super) fn template(&mut self, root: &Stmt<'a>) -> Evaluated {
        let body = match root {
            Stmt::Template(template) => &template.children[..],
            _ => std::slice::from_ref(root),
        };
        if let [Stmt::EmitExpr(only)] = body {
            return self.expression(&only.expr);
        }
        let mut output = Output::new();
        self.block(body, &mut output)?;
        let mut visible =
            output.iter().filter(|value| value.text().is_none_or(|text| !text.trim().is_empty()));
        match (visible.next(), visible.next()) {
            (Some(only @ (Node::List(..) | Node::Map(..))), None) => Ok(only.clone()),
            _ => self.joined(&output),
        }
    }

    fn joined(&self, output: &[Node]) -> Evaluated {
        let at = self.source.span();
        let whole = self.scope.fuel().pay_for(list(output.iter().cloned(), at), at)?;
        Ok(Node::Scalar(Text::concat(&whole.items().iter().map(printed).collect::<Vec<_>>(), at)))
    }

    /// The error is a limit that was passed. Any other gap is printed in its place.
    fn block(&mut self, body: &[Stmt<'a>], output: &mut Output) -> Result<(), Gap> {
        let fuel = self.scope.fuel();
        fuel.nested(self.source.span(), || {
            body.iter().try_for_each(|statement| self.statement(statement, output))
        })
    }

    fn captured(&mut self, body: &[Stmt<'a>], filter: Option<&Expr<'a>>) -> Evaluated {
        let mut output = Output::new();
        self.block(body, &mut output)?;
        let text = self.joined(&output)?;
        let Some(filter) = filter else { return Ok(text) };
        self.locals.push((Evaluator::FILTERED, Ok(text)));
        let filtered = self.expression(filter);
        self.locals.pop();
        filtered
    }

    fn statement(&mut self, statement: &Stmt<'a>, output: &mut Output) -> Result<(), Gap> {
        let value = match statement {
            Stmt::EmitRaw(raw) if raw.raw.is_empty() => return Ok(()),
            Stmt::EmitRaw(raw) => Node::Scalar(self.source.part(raw.raw)),
            Stmt::EmitExpr(emit) => match self.expression(&emit.expr).unwrap_or_else(Gap::into_node) {
                Node::Scalar(text) => Node::Scalar(text.expanded_at(self.tag(emit.span().start_offset))),
                value => value,
            },
            Stmt::FilterBlock(block) => {
                self.captured(&block.body, Some(&block.filter)).unwrap_or_else(Gap::into_node)
            }
            Stmt::IfCond(condition) => {
                return match self.test(&condition.expr) {
                    Some(true) => self.block(&condition.true_body, output),
                    Some(false) => self.block(&condition.false_body, output),
                    None => [&condition.true_body, &condition.false_body]
                        .into_iter()
                        .try_for_each(|body| self.perhaps(body, output)),
                };
            }
            Stmt::ForLoop(each) => return self.repeat(each, output),
            Stmt::Set(set) => {
                let value = self.expression(&set.expr);
                self.assign(&set.target, value);
                return Ok(());
            }
            Stmt::SetBlock(set) => {
                let value = self.captured(&set.body, set.filter.as_ref());
                self.assign(&set.target, value);
                return Ok(());
            }
            Stmt::Do(statement) => {
                _ = self.call(&statement.call, self.place(statement.span()));
                return Ok(());
            }
            _ => Gap::unknown("template", "netfit does not evaluate one of its tags", self.source.span())
                .into_node(),
        };
        output.push(self.scope.fuel().pay_for(value, self.source.span())?);
        Ok(())
    }

    /// The place of the `{{ ... }}` that opens at `offset`.
    fn tag(&self, offset: u32) -> Span {
        let rest = self.source.get(offset as usize..).unwrap_or(self.source);
        self.source.part(&rest[..rest.find("}}").map_or(rest.len(), |end| end + 2)]).span()
    }

    pub(super) fn test(&mut self, condition: &Expr<'a>) -> Option<bool> {
        truth(&self.expression(condition).ok()?)
    }

    /// Runs a body that may not run at all. What it prints and what it sets is in doubt.
    fn perhaps(&mut self, body: &[Stmt<'a>], output: &mut Output) -> Result<(), Gap> {
        let (before, at) = (self.locals.clone(), self.source.span());
        let printed = printed(&self.captured(body, None)?);
        for (index, (name, value)) in self.locals.iter_mut().enumerate() {
            *value = match before.get(index).or_else(|| before.iter().rfind(|(earlier, _)| earlier == name)) {
                Some((_, earlier)) => either(earlier.clone(), value.clone()),
                None => Err(Gap::unknown(name, IN_DOUBT, at)),
            };
        }
        output.push(Node::Scalar(printed.doubted(IN_DOUBT)));
        Ok(())
    }

    fn repeat(&mut self, each: &ast::ForLoop<'a>, output: &mut Output) -> Result<(), Gap> {
        let (outer, at) = (self.locals.len(), self.source.span());
        let all = match self.expression(&each.iter).and_then(|all| items(&all)) {
            Ok(all) => all,
            Err(gap) => {
                self.locals.push(("loop", Err(gap.clone().spread())));
                self.assign(&each.target, Err(gap.spread()));
                self.perhaps(&each.body, output)?;
                self.locals.truncate(outer);
                return self.perhaps(&each.else_body, output);
            }
        };
        let mut chosen = Vec::new();
        for item in all {
            self.assign(&each.target, Ok(item.clone()));
            let passes = each.filter_expr.as_ref().map_or(Some(true), |filter| self.test(filter));
            self.locals.truncate(outer);
            chosen.extend((passes != Some(false)).then_some((item, passes.is_some())));
        }
        for (index, (item, is_sure)) in chosen.iter().enumerate() {
            self.scope.fuel().spend(8, at)?;
            self.locals.push(("loop", Ok(position(index, chosen.len(), at))));
            self.assign(&each.target, Ok(item.clone()));
            if *is_sure {
                self.block(&each.body, output)?
            } else {
                self.perhaps(&each.body, output)?
            }
            self.locals.truncate(outer);
        }
        if chosen.is_empty() { self.block(&each.else_body, output) } else { Ok(()) }
    }

    fn assign(&mut self, target: &Expr<'a>, value: Evaluated) {
        let targets = match target {
            Expr::Var(variable) => return self.locals.push((variable.id, value)),
            // A field of a `namespace()`.
            Expr::GetAttr(field) => {
                let at = self.place(field.span());
                let entry =
                    map([(Text::standing_for(field.name, at), value.unwrap_or_else(Gap::into_node))], at);
                if let Some(Ok(namespace)) = self.local_mut(&field.expr) {
                    *namespace = combined(namespace, &entry, false, "replace");
                }
                return;
            }
            Expr::List(targets) => &targets.items,
            Expr::Tuple(targets) => &targets.items,
            _ => return,
        };
        for (index, target) in targets.iter().enumerate() {
            let missing = |whole: &Node| Gap::unsupported("unpacking", whole.span());
            let item = value
                .clone()
                .and_then(|whole| whole.items().get(index).cloned().ok_or_else(|| missing(&whole)));
            self.assign(target, item);
        }
    }

    /// The variable that `name` is, for a change in place.
    pub(super) fn local_mut(&mut self, name: &Expr<'a>) -> Option<&mut Evaluated> {
        let Expr::Var(variable) = name else { return None };
        if self.locals.iter().all(|(local, _)| *local != variable.id) {
            let value = self.expression(name);
            self.locals.push((variable.id, value));
        }
        self.locals.iter_mut().rfind(|(local, _)| *local == variable.id).map(|(_, value)| value)
    }
}

/// The variable `loop`.
fn position(index: usize, length: usize, at: Span) -> Node {
    let fields = [
        ("index", scalar(index + 1, at)),
        ("index0", scalar(index, at)),
        ("first", boolean(index == 0, at)),
        ("last", boolean(index + 1 == length, at)),
        ("length", scalar(length, at)),
    ];
    map(fields.map(|(name, value)| (Text::standing_for(name, at), value)), at)
}
