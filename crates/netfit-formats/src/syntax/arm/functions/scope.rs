//! Functions whose result depends on the template and on where it is deployed.

use super::Call;
use crate::syntax::Text;
use crate::syntax::arm::deployment::{Instance, Scope, Target, resource_id};
use crate::syntax::arm::evaluate::{Bound, Context, Evaluator};
use crate::syntax::arm::value::joined;
use crate::syntax::arm::{Result, Value};

impl Evaluator<'_> {
    pub(super) fn scope_function(&mut self, call: &Call, context: &Context) -> Result<Option<Value>> {
        let scope = context.scope;
        Ok(match (call.name, call.get(0).and_then(Value::as_text)) {
            ("parameters", Some(name)) => match context.bound(Bound::FunctionParameter, name) {
                Some(argument) => Some(argument.clone()),
                None => Some(self.parameter(scope, name, call.at)?),
            },
            ("variables", Some(name)) => Some(self.variable(scope, name, call.at)?),
            ("lambdavariables", Some(name)) => context.bound(Bound::LambdaVariable, name).cloned(),
            ("copyindex", name) => {
                let index = context.bound(Bound::LoopIndex, name.map_or("", Text::as_str));
                let offset = call.get(usize::from(name.is_some())).map_or(Some(0), Value::as_int);
                match index {
                    Some(Value::Int(index, _)) => {
                        offset.and_then(|offset| call.number(index.checked_add(offset)?))
                    }
                    _ => index.cloned(),
                }
            }
            ("reference", Some(target)) => {
                let state = match self.find(scope, target)? {
                    Some(instance) => self.referred(instance, call)?,
                    None => None,
                };
                state.or_else(|| Some(undeployed(call)))
            }
            ("references", Some(symbol)) => {
                let Some(instances) = self.with_symbol(scope, symbol)? else { return Ok(None) };
                let states = instances.into_iter().map(|instance| self.referred(instance, call));
                states.collect::<Result<Option<Vec<_>>>>()?.and_then(|states| call.list(states))
            }
            ("resourceinfo", Some(symbol)) => match self.find(scope, symbol)? {
                Some(instance) => Some(Value::record(self.identity(instance)?, call.at)),
                None => None,
            },
            _ => placed(call, &self.scopes[scope]),
        })
    }

    fn referred(&mut self, instance: Instance, call: &Call) -> Result<Option<Value>> {
        let Some(state) = self.state(instance, call.at)? else { return Ok(None) };
        let is_full = |word: &Value| word.as_text().is_some_and(|word| word.eq_ignore_ascii_case("full"));
        if !call.arguments[1..].iter().any(is_full) {
            return Ok(Some(state));
        }
        let mut fields = self.identity(instance)?;
        fields.extend([("location", self.field(instance, "location")?), ("properties", state)]);
        Ok(Some(Value::record(fields, call.at)))
    }
}

fn undeployed(call: &Call) -> Value {
    let name = Value::unknown_from("reference", &call.arguments[..1], "", call.at).to_text();
    Value::Unknown(Text::unknown(
        &name,
        "it is read from a resource that this template does not deploy",
        call.at,
    ))
}

/// The functions that name the deployment's target, or a resource in it.
fn placed(call: &Call, scope: &Scope) -> Option<Value> {
    let (target, at) = (&scope.target, call.at);
    let subscription_id = |id: &Text| joined(&[Text::standing_for("/subscriptions/", at), id.clone()], at);
    let chosen =
        |name| Value::unknown(name, &format!("the {name} is chosen when the template is deployed"), at);
    let text = |text: &Text| Value::String(text.clone());
    let fields = match call.name {
        "resourcegroup" => {
            vec![
                ("id", text(&target.group_id(at))),
                ("name", text(&target.group)),
                ("location", chosen("location")),
            ]
        }
        "subscription" => vec![
            ("id", text(&subscription_id(&target.subscription))),
            ("subscriptionId", text(&target.subscription)),
            ("tenantId", chosen("tenant")),
        ],
        "deployment" => vec![("name", text(&scope.name)), ("location", chosen("location"))],
        "resourceid" | "subscriptionresourceid" | "tenantresourceid" | "extensionresourceid" => {
            let parts: Vec<Text> = call.arguments.iter().map(Value::to_text).collect();
            let is_type =
                |part: &Text| part.split_once('/').is_some_and(|(provider, _)| provider.contains('.'));
            let skipped = usize::from(call.name == "extensionresourceid");
            let kind = skipped + parts.iter().skip(skipped).position(is_type)?;
            let within = |subscription: &Text, group: &Text| {
                Target { subscription: subscription.clone(), group: group.clone() }.group_id(at)
            };
            let owner = match (call.name, &parts[..kind]) {
                ("resourceid", []) => target.group_id(at),
                ("resourceid", [group]) => within(&target.subscription, group),
                ("resourceid", [subscription, group]) => within(subscription, group),
                ("subscriptionresourceid", []) => subscription_id(&target.subscription),
                ("subscriptionresourceid", [subscription]) => subscription_id(subscription),
                ("tenantresourceid", []) => Text::standing_for("", at),
                ("extensionresourceid", [owner]) => owner.clone(),
                _ => return None,
            };
            return resource_id(owner, &parts[kind], &parts[kind + 1..], at).map(Value::String);
        }
        // These always give some string, and the same one for the same arguments.
        "uniquestring" | "guid" => {
            let why = format!("Azure computes {}() when the template is deployed", call.name);
            return Some(text(&Value::unknown_from(call.name, call.arguments, &why, at).to_text()));
        }
        _ => return None,
    };
    Some(Value::record(fields, at))
}
