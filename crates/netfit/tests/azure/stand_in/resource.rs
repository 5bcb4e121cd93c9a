//! A security group or a route table, and a record of what in it is not netfit's.

use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Refusal, validation};

pub struct Resource {
    id: &'static str,
    /// `securityRules` or `routes`.
    list: &'static str,
    /// As it was written, without what ARM adds.
    stored: Value,
    version: u64,
    busy_until: Instant,
    /// The entries whose last write has failed.
    failed: Vec<Value>,
    /// What [`Resource::foreign`] must give.
    owed: Value,
    /// Whether it ever gave anything else.
    pub was_harmed: bool,
}

fn is_netfits(entry: &Value) -> bool {
    entry["name"].as_str().is_some_and(|name| name.starts_with("netfit-shop_"))
}

/// ARM ignores these in a write.
fn strip(resource: &mut Value) {
    for (part, key) in [("", "id"), ("", "etag"), ("/properties", "provisioningState")] {
        resource.pointer_mut(part).and_then(Value::as_object_mut).and_then(|fields| fields.remove(key));
    }
}

impl Resource {
    pub(super) fn new(id: &'static str, list: &'static str, entry: Value) -> Resource {
        let (path, name) = id.rsplit_once('/').expect("an ID has a name");
        let stored = json!({
            "name": name, "type": path.split_once("/providers/").map(|(_, kind)| kind), "location": "westeurope",
            "tags": {"team": "platform"}, "properties": {list: [entry], "futureSetting": [1, 2]},
        });
        let (owed, busy_until) = (stored.clone(), Instant::now());
        Resource { id, list, stored, version: 0, busy_until, failed: Vec::new(), owed, was_harmed: false }
    }

    pub fn entries(&self) -> &[Value] {
        self.stored["properties"][self.list].as_array().map_or(&[], Vec::as_slice)
    }

    /// The properties of netfit's entries that are in force.
    pub fn own(&self) -> impl Iterator<Item = &Value> {
        let in_force = self.entries().iter().filter(|entry| !self.failed.contains(&entry["name"]));
        in_force.filter(|entry| is_netfits(entry)).map(|entry| &entry["properties"])
    }

    /// All of it but netfit's entries.
    fn foreign(&self) -> Value {
        let mut foreign = self.stored.clone();
        foreign["properties"][self.list] =
            self.entries().iter().filter(|entry| !is_netfits(entry)).cloned().collect();
        foreign
    }

    /// Somebody else's write. `None` deletes the entry.
    pub fn edit(&mut self, name: &str, properties: Option<Value>) {
        let body = properties.map(|properties| json!({"properties": properties}));
        let was_harmed = self.was_harmed;
        self.write(Some(name), body, self.busy_until, true).ok();
        (self.owed, self.was_harmed) = (self.foreign(), was_harmed);
    }

    pub(super) fn etag(&self) -> String {
        format!("W/\"{}\"", self.version)
    }

    pub(super) fn is_busy(&self) -> bool {
        Instant::now() < self.busy_until
    }

    /// `Some(None)` for the resource's own path, and the entry's name for that of an entry.
    pub(super) fn child_at<'a>(&self, path: &'a str) -> Option<Option<&'a str>> {
        match path.strip_prefix(self.id)? {
            "" => Some(None),
            rest => rest.strip_prefix(&format!("/{}/", self.list)).map(Some),
        }
    }

    /// What a GET gives.
    pub fn shown(&self, child: Option<&str>) -> Option<Value> {
        let dressed = |bare: &Value, id: String| {
            let state = match (self.is_busy(), self.failed.contains(&bare["name"])) {
                (true, _) => "Updating",
                (false, true) => "Failed",
                (false, false) => "Succeeded",
            };
            let mut shown = bare.clone();
            (shown["id"], shown["etag"]) = (id.into(), self.etag().into());
            shown["properties"]["provisioningState"] = state.into();
            shown
        };
        let mut entries = self.entries().iter().map(|entry| {
            dressed(
                entry,
                format!("{}/{}/{}", self.id, self.list, entry["name"].as_str().unwrap_or_default()),
            )
        });
        if let Some(name) = child {
            return entries.find(|entry| entry["name"] == name);
        }
        let mut whole = dressed(&self.stored, self.id.into());
        whole["properties"][self.list] = entries.collect();
        Some(whole)
    }

    /// A write replaces whatever it names, so what its body leaves out is lost.
    pub(super) fn write(
        &mut self,
        child: Option<&str>,
        body: Option<Value>,
        ends: Instant,
        succeeds: bool,
    ) -> Result<(), Refusal> {
        let (mut whole, mut entries) = (self.stored.clone(), self.entries().to_vec());
        match (child, body) {
            (Some(name), None) => entries.retain(|entry| entry["name"] != name),
            (Some(name), Some(mut entry)) => {
                entry["name"] = name.into();
                match entries.iter_mut().find(|present| present["name"] == name) {
                    Some(present) => *present = entry,
                    None => entries.push(entry),
                }
            }
            (None, body) => {
                whole = body.unwrap_or_default();
                entries = whole["properties"][self.list].as_array().cloned().unwrap_or_default();
            }
        }
        entries.iter_mut().chain([&mut whole]).for_each(strip);
        if self.list == "routes" { validation::routes(&entries) } else { validation::rules(&entries) }?;

        let changed = entries.iter().filter(|entry| !succeeds && !self.entries().contains(entry));
        let failed: Vec<Value> = changed.map(|entry| entry["name"].clone()).collect();
        self.failed.retain(|name| child.is_some_and(|child| name != child));
        self.failed.extend(failed);
        whole["properties"][self.list] = entries.into();
        (self.stored, self.version, self.busy_until) = (whole, self.version + 1, ends);
        self.was_harmed |= self.foreign() != self.owed;
        Ok(())
    }
}
