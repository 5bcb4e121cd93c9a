//! Functions that take a `lambda()`.

use super::Call;
use crate::syntax::Text;
use crate::syntax::arm::evaluate::{Bound, Context, Evaluator};
use crate::syntax::arm::expression::Expression;
use crate::syntax::arm::{Result, Value};

#[derive(Clone, Copy)]
pub struct Lambda<'a> {
    names: &'a [Expression],
    body: &'a Expression,
}

pub fn as_lambda(expression: &Expression) -> Option<Lambda<'_>> {
    let Expression::Call(name, arguments, _) = expression else { return None };
    let (body, names) = arguments.split_last().filter(|_| name.eq_ignore_ascii_case("lambda"))?;
    Some(Lambda { names, body })
}

impl Evaluator<'_> {
    /// `call` has the arguments that are not lambdas.
    pub(super) fn with_lambdas(
        &mut self,
        call: &Call,
        written: &[Expression],
        context: &Context,
    ) -> Result<Option<Value>> {
        let lambdas: Vec<Lambda> = written.iter().filter_map(as_lambda).collect();
        let (Some(&lambda), Some(input)) = (lambdas.first(), call.get(0)) else { return Ok(None) };
        if let ("mapvalues", Value::Object(entries)) = (call.name, input) {
            let (keys, values): (Vec<Text>, Vec<Value>) = entries.iter().cloned().unzip();
            let values = self.map(lambda, &values, context)?;
            return Ok(Some(Value::object(keys.into_iter().zip(values).collect(), call.at)));
        }
        let Some(items) = input.as_list() else { return Ok(None) };
        Ok(match call.name {
            "map" => call.list(self.map(lambda, items, context)?),
            "filter" => {
                let kept: Option<Vec<bool>> =
                    self.map(lambda, items, context)?.iter().map(Value::as_bool).collect();
                kept.and_then(|kept| {
                    call.list(items.iter().zip(kept).filter(|(_, kept)| *kept).map(|(item, _)| item.clone()))
                })
            }
            "reduce" => {
                let Some(mut result) = call.get(1).cloned() else { return Ok(None) };
                for (index, item) in (0..).zip(items) {
                    result =
                        self.apply(lambda, &[result, item.clone(), Value::Int(index, call.at)], context)?;
                }
                Some(result)
            }
            "sort" => self.sort(lambda, items, context)?.and_then(|sorted| call.list(sorted)),
            "toobject" | "groupby" => {
                let keys = self.map(lambda, items, context)?;
                let values = match lambdas.get(1) {
                    Some(&lambda) => self.map(lambda, items, context)?,
                    None => items.to_vec(),
                };
                keyed(call, &keys, values)
            }
            _ => None,
        })
    }

    fn apply(&mut self, lambda: Lambda, arguments: &[Value], context: &Context) -> Result<Value> {
        let mut inner = context.clone();
        for (name, argument) in lambda.names.iter().zip(arguments) {
            self.spend(0, argument.span())?;
            let name = self.expression(name, context)?.to_text();
            inner = inner.with(Bound::LambdaVariable, &name, argument.clone());
        }
        self.expression(lambda.body, &inner)
    }

    fn map(&mut self, lambda: Lambda, items: &[Value], context: &Context) -> Result<Vec<Value>> {
        let apply = |(index, item): (i64, &Value)| {
            self.apply(lambda, &[item.clone(), Value::Int(index, item.span())], context)
        };
        (0..).zip(items).map(apply).collect()
    }

    /// By insertion, as the standard sort may panic on a comparison that is no order.
    fn sort(&mut self, is_before: Lambda, items: &[Value], context: &Context) -> Result<Option<Vec<Value>>> {
        let mut sorted: Vec<Value> = Vec::new();
        for item in items {
            let mut place = sorted.len();
            while place > 0 {
                match self.apply(is_before, &[item.clone(), sorted[place - 1].clone()], context)?.as_bool() {
                    Some(true) => place -= 1,
                    Some(false) => break,
                    None => return Ok(None),
                }
            }
            sorted.insert(place, item.clone());
        }
        Ok(Some(sorted))
    }
}

fn keyed(call: &Call, keys: &[Value], values: Vec<Value>) -> Option<Value> {
    let keys: Vec<Text> = keys.iter().map(|key| key.as_known_text().cloned()).collect::<Option<_>>()?;
    let mut entries: Vec<(Text, Value)> = keys.into_iter().zip(values).collect();
    if call.name == "groupby" {
        entries.sort_by(|(one, _), (other, _)| one.as_str().cmp(other));
        let groups = entries.chunk_by(|(one, _), (other, _)| one.as_str() == other.as_str());
        let group = |group: &[(Text, Value)]| {
            (group[0].0.clone(), Value::list(group.iter().map(|(_, value)| value.clone()).collect(), call.at))
        };
        entries = groups.map(group).collect();
    }
    Some(Value::object(entries, call.at))
}
