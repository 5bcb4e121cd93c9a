//! Somebody who edits the same group and table, at any moment.

use fastrand::Rng;
use serde_json::json;

use super::Resource;

/// Their rules take the very priorities that netfit would take next.
pub fn edit(random: &mut Rng, group: &mut Resource, table: &mut Resource) {
    let (index, value, is_kept) = (random.u8(..5), random.u8(1..), random.u8(..4) > 0);
    let name = format!("by-hand-{index}");
    if random.bool() {
        let rule = json!({
            "priority": random.u32(3000..3008), "direction": "Inbound", "access": "Allow", "protocol": "Tcp",
            "sourceAddressPrefixes": [format!("198.51.100.{value}"), "192.0.2.0/24"], "sourcePortRange": "*",
            "destinationAddressPrefix": "*", "destinationPortRange": "22", "futureField": value,
        });
        group.edit(&name, is_kept.then_some(rule));
    } else {
        let route = json!({"addressPrefix": format!("172.16.{value}.0/24"), "nextHopType": "None", "futureField": value});
        table.edit(&name, is_kept.then_some(route));
    }
}
