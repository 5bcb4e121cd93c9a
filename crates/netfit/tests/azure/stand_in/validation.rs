//! What ARM rejects in a list of rules or routes.

use std::collections::HashSet;
use std::net::IpAddr;

use serde_json::Value;

use super::Refusal;

const MOST_RULES: usize = 1000;
const MOST_ROUTES: usize = 400;

fn ensure(holds: bool, code: &'static str, entry: &Value) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err((400, code, format!("The entry {} is not valid.", entry["name"]))) }
}

fn address(prefix: &Value) -> Option<IpAddr> {
    prefix.as_str()?.split('/').next()?.parse().ok()
}

pub fn rules(rules: &[Value]) -> Result<(), Refusal> {
    let mut places = HashSet::new();
    for (index, rule) in rules.iter().enumerate() {
        let field = |name: &str| &rule["properties"][name];
        let list = |name: &str| field(name).as_array().map_or(&[][..], Vec::as_slice);
        let priority = field("priority").as_u64().unwrap_or_default();
        ensure(index < MOST_RULES, "SecurityRulesCountLimitReached", rule)?;
        ensure(rule["name"].as_str().is_some_and(|name| name.len() <= 80), "InvalidResourceName", rule)?;
        ensure((100..=4096).contains(&priority), "SecurityRuleInvalidPriority", rule)?;
        ensure(places.insert((field("direction").to_string(), priority)), "SecurityRuleConflict", rule)?;
        let description = field("description").as_str().unwrap_or_default();
        ensure(description.len() <= 140, "SecurityRuleDescriptionTooLong", rule)?;

        let mut families = HashSet::new();
        for side in ["source", "destination"] {
            for (one, many) in [("AddressPrefix", "AddressPrefixes"), ("PortRange", "PortRanges")] {
                let (one, many) = (field(&format!("{side}{one}")), list(&format!("{side}{many}")));
                ensure(one.is_string() == many.is_empty(), "SecurityRuleParametersMissing", rule)?;
            }
            let listed = list(&format!("{side}AddressPrefixes"));
            let has_no_tag = listed.iter().all(|prefix| address(prefix).is_some());
            ensure(has_no_tag, "SecurityRuleParameterContainsUnsupportedValue", rule)?;
            let prefixes = listed.iter().chain([field(&format!("{side}AddressPrefix"))]);
            families.extend(prefixes.filter_map(address).map(|address| address.is_ipv4()));
        }
        ensure(families.len() < 2, "ResourceCannotContainAddressPrefixesFromDifferentAddressFamilies", rule)?;
    }
    Ok(())
}

pub fn routes(routes: &[Value]) -> Result<(), Refusal> {
    let mut prefixes = HashSet::new();
    for (index, route) in routes.iter().enumerate() {
        let field = |name: &str| &route["properties"][name];
        ensure(index < MOST_ROUTES, "RouteCountLimitReached", route)?;
        ensure(prefixes.insert(field("addressPrefix").to_string()), "RouteConflict", route)?;
        let has_hop = address(field("nextHopIpAddress")).is_some();
        ensure(has_hop == (field("nextHopType") == "VirtualAppliance"), "MissingNextHopIpAddress", route)?;
    }
    Ok(())
}
