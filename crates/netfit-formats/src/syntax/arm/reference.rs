//! What one resource can learn of another: `reference()` and its relatives.

use netfit_core::Span;

use super::deployment::{DEPLOYMENT, Instance};
use super::evaluate::{Definition, Evaluator, ScopeId};
use super::value::joined;
use super::{Result, Value};
use crate::syntax::Text;

impl Evaluator<'_> {
    /// The resource of this scope that has `target` as its symbolic name, its name or its ID.
    pub fn find(&mut self, scope: ScopeId, target: &str) -> Result<Option<Instance>> {
        let (symbol, index) = match target.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
            Some((symbol, index)) => (symbol, index.parse().ok()),
            None => (target, None),
        };
        if let Some(all) = self.with_symbol(scope, symbol)? {
            return Ok(all.into_iter().find(|instance| instance.index == index));
        }
        let (declared, target) = (self.scopes[scope].clone(), target.to_lowercase());
        for (number, _) in declared.declarations.iter().enumerate().filter(|(_, one)| !one.is_existing()) {
            let kind = self.kind(scope, number)?.to_lowercase();
            let provider = kind.split('/').take(2).collect::<Vec<_>>().join("/");
            if target.contains('/') && !target.contains(&provider) {
                continue;
            }
            for instance in self.instances(scope, number)? {
                let (id, name) = (self.id(instance)?.to_lowercase(), self.name(instance)?.to_lowercase());
                // A deployment to a subscription has no resource group in its ID.
                let is_deployment = kind.eq_ignore_ascii_case(DEPLOYMENT)
                    && !target.contains("/resourcegroups/")
                    && target.ends_with(&format!("{kind}/{name}"));
                let matches = id == target || name == target || id.ends_with(&format!("/providers/{target}"));
                if (matches || is_deployment) && self.field(instance, "condition")?.as_bool() != Some(false) {
                    return Ok(Some(instance));
                }
            }
        }
        Ok(None)
    }

    pub fn with_symbol(&mut self, scope: ScopeId, symbol: &str) -> Result<Option<Vec<Instance>>> {
        let declarations = &self.scopes[scope].declarations;
        let number = declarations.iter().position(|one| one.symbol.as_deref() == Some(symbol));
        number.map(|number| self.instances(scope, number)).transpose()
    }

    /// The `properties` of a resource once it is deployed, as far as the template tells them.
    pub fn state(&mut self, instance: Instance, at: Span) -> Result<Option<Value>> {
        if self.scopes[instance.scope].declarations[instance.declaration].is_existing()
            || self.field(instance, "condition")?.as_bool() == Some(false)
        {
            return Ok(None);
        }
        let state = self.once(Definition::Field(instance, "state"), at, |this| {
            if !this.kind(instance.scope, instance.declaration)?.eq_ignore_ascii_case(DEPLOYMENT) {
                return Ok(with_subnet_ids(&this.field(instance, "properties")?, &this.id(instance)?));
            }
            match this.nested_scope(instance)? {
                Some(scope) => Ok(Value::record([("outputs", this.outputs(scope)?)], at)),
                None => Ok(Value::Null(at)),
            }
        })?;
        Ok(Some(state).filter(|state| !state.is_null()))
    }

    /// What is known of a resource besides its state.
    pub fn identity(&mut self, instance: Instance) -> Result<Vec<(&'static str, Value)>> {
        Ok(vec![
            ("id", Value::String(self.id(instance)?)),
            ("name", Value::String(self.name(instance)?)),
            ("type", Value::String(self.kind(instance.scope, instance.declaration)?)),
        ])
    }

    fn outputs(&mut self, scope: ScopeId) -> Result<Value> {
        let (template, context) = (self.scopes[scope].template.clone(), self.scope_context(scope));
        let mut outputs = Vec::new();
        for (name, output) in template.get("outputs").map_or(&[][..], Value::entries) {
            let kind = output.get("type").and_then(Value::as_text);
            let value = if kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("secure")) {
                Some(Value::unknown(
                    name,
                    &format!("output {name} is secure, so it is not read"),
                    name.span(),
                ))
            } else if let Some(copy) = output.get("copy") {
                Some(self.copies(copy, "", &context)?)
            } else {
                self.member(output, "value", &context)?
            };
            outputs.push((name.clone(), Value::record(value.map(|value| ("value", value)), output.span())));
        }
        Ok(Value::object(outputs, template.span()))
    }
}

/// Azure gives each subnet of a virtual network an `id`, which templates pass on to node pools.
fn with_subnet_ids(properties: &Value, network: &Text) -> Value {
    let with_id = |subnet: &Value| {
        let Some(name) = subnet.get("name") else { return subnet.clone() };
        let word = |word| Text::standing_for(word, name.span());
        let id = joined(&[network.clone(), word("/subnets/"), name.to_text()], name.span());
        Value::object([subnet.entries(), &[(word("id"), Value::String(id))]].concat(), subnet.span())
    };
    let Some(subnets @ Value::List(items)) = properties.get("subnets") else { return properties.clone() };
    let key = Text::standing_for("subnets", subnets.span());
    let subnets = Value::list(items.iter().map(with_id).collect(), subnets.span());
    Value::object([properties.entries(), &[(key, subnets)]].concat(), properties.span())
}
