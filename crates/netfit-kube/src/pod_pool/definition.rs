//! The CustomResourceDefinition, with the rules by which the API server rejects a pool.

use k8s_openapi::Resource;
use serde_json::{Value, json};

use super::PodPool;

const LABEL_KEY: &str = "^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$";
const LABEL_VALUE: &str = "^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$";

pub fn definition() -> Value {
    let column = |name, kind, path| json!({"name": name, "type": kind, "jsonPath": path});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{}", PodPool::URL_PATH_SEGMENT, PodPool::GROUP)},
        "spec": {
            "group": PodPool::GROUP,
            "scope": "Cluster",
            "names": {"kind": PodPool::KIND, "plural": PodPool::URL_PATH_SEGMENT},
            "versions": [{
                "name": PodPool::VERSION,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": [
                    column("Ranges", "string", ".spec.ranges"),
                    column("Nodes", "integer", ".status.nodes"),
                    column("Room", "integer", ".status.room"),
                    column("Used%", "integer", ".status.usedPercent"),
                    column("Status", "string", ".status.conditions[?(@.type==\"Ready\")].reason"),
                    column("Age", "date", ".metadata.creationTimestamp"),
                ],
                "schema": {"openAPIV3Schema": schema()},
            }],
        },
    })
}

fn schema() -> Value {
    json!({
        "description": "Ranges from which netfit controller gives each node a block for its pods.",
        "type": "object",
        "required": ["spec"],
        "properties": {"spec": spec(), "status": status()},
    })
}

fn rule(rule: impl Into<String>, message: impl Into<String>) -> Value {
    json!({"rule": rule.into(), "message": message.into()})
}

fn spec() -> Value {
    let size = |longest: u8| json!({"type": "integer", "minimum": 1, "maximum": longest});
    let size_fits = |version: u8| {
        let size = format!("self.blockSize.ipv{version}");
        let ranges = format!("self.ranges.filter(r, isCIDR(r) && cidr(r).ip().family() == {version})");
        rule(
            format!(
                "!has(self.blockSize) || !has({size}) || \
                 {ranges}.size() > 0 && {ranges}.all(r, cidr(r).prefixLength() <= {size})"
            ),
            format!(
                "blockSize.ipv{version} needs an IPv{version} range, and each must hold a block of that size"
            ),
        )
    };
    json!({
        "type": "object",
        "required": ["ranges"],
        "properties": {
            "ranges": ranges(),
            "blockSize": {
                "description": "Prefix lengths. A family that is left out is sized from each node's pod capacity.",
                "type": "object",
                "properties": {"ipv4": size(30), "ipv6": size(126)},
            },
            "nodeSelector": node_selector(),
            "draining": {"description": "A draining pool keeps its nodes and takes no new ones.", "type": "boolean"},
        },
        "x-kubernetes-validations": [size_fits(4), size_fits(6)],
    })
}

fn ranges() -> Value {
    let if_valid = |holds, message| rule(format!("!isCIDR(self) || {holds}"), message);
    json!({
        "description": "A node gets one block of each family. The family of the first range is the primary one.",
        "type": "array",
        "minItems": 1,
        "maxItems": 32,
        "items": {
            "type": "string",
            "maxLength": 43,
            "x-kubernetes-validations": [
                rule("isCIDR(self)", "must be a range such as 10.64.0.0/16"),
                if_valid("cidr(self) == cidr(self).masked()", "must start at the first address of the range"),
                if_valid("cidr(self).ip().isGlobalUnicast()", "must not be loopback, link-local or multicast"),
                if_valid(
                    "cidr(self).prefixLength() <= (cidr(self).ip().family() == 4 ? 30 : 126)",
                    "is too small to give a pod an address",
                ),
            ],
        },
        "x-kubernetes-validations": [
            rule(
                "self.all(a, !isCIDR(a) || self.exists_one(b, isCIDR(b) && cidr(a).containsCIDR(b)))",
                "must not overlap each other",
            ),
            rule(
                "self[0] == oldSelf[0] && oldSelf.all(r, r in self)",
                "can only be added to; to retire a range, drain the pool and make another",
            ),
        ],
    })
}

fn node_selector() -> Value {
    let value = json!({"type": "string", "maxLength": 63, "pattern": LABEL_VALUE});
    json!({
        "description": "The nodes that the pool serves. Without it, all.",
        "type": "object",
        "properties": {
            "matchLabels": {
                "type": "object",
                "maxProperties": 32,
                "additionalProperties": value,
                "x-kubernetes-validations": [
                    rule(format!("self.all(key, key.matches('{LABEL_KEY}'))"), "must have label names as keys"),
                ],
            },
            "matchExpressions": {
                "type": "array",
                "maxItems": 32,
                "items": {
                    "type": "object",
                    "required": ["key", "operator"],
                    "properties": {
                        "key": {"type": "string", "maxLength": 317, "pattern": LABEL_KEY},
                        "operator": {"type": "string", "enum": ["In", "NotIn", "Exists", "DoesNotExist"]},
                        "values": {"type": "array", "items": value},
                    },
                    "x-kubernetes-validations": [rule(
                        "(self.operator in ['In', 'NotIn']) == (has(self.values) && self.values.size() > 0)",
                        "In and NotIn need values, and the other operators take none",
                    )],
                },
            },
        },
    })
}

fn status() -> Value {
    let text = json!({"type": "string"});
    let count = |description| json!({"description": description, "type": "integer", "minimum": 0});
    json!({
        "type": "object",
        "properties": {
            "nodes": count("How many nodes have a block in the pool."),
            "room": count("How many more nodes of 110 pods it can serve."),
            "usedPercent": count("The share of its addresses that is taken, in the family that is fullest."),
            "conditions": {
                "type": "array",
                "x-kubernetes-list-type": "map",
                "x-kubernetes-list-map-keys": ["type"],
                "items": {
                    "type": "object",
                    "required": ["type", "status", "reason", "message", "lastTransitionTime"],
                    "properties": {
                        "type": text,
                        "status": text,
                        "reason": text,
                        "message": text,
                        "observedGeneration": {"type": "integer"},
                        "lastTransitionTime": {"type": "string", "format": "date-time"},
                    },
                },
            },
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_same_fields(schema: &Value, value: &Value) {
        if let Some(properties) = schema["properties"].as_object() {
            let fields = value.as_object().unwrap();
            assert!(properties.keys().eq(fields.keys()), "{schema} does not describe {value}");
            properties.iter().for_each(|(name, schema)| assert_same_fields(schema, &fields[name]));
        } else if schema["type"] == "array" {
            assert_same_fields(&schema["items"], &value[0]);
        }
    }

    #[test]
    fn the_schema_has_the_fields_of_the_types() {
        let full: PodPool = serde_json::from_str(super::super::tests::VERSION_1).unwrap();
        assert_same_fields(&schema(), &json!({"spec": full.spec, "status": full.status}));
    }
}
