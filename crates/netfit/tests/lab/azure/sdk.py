"""Microsoft's own client against the stand-in: `write` edits as a person would, `read` prints what is there."""

import json
import sys

from azure.core.exceptions import HttpResponseError
from azure.core.pipeline.policies import HeadersPolicy
from azure.mgmt.network import NetworkManagementClient
from azure.mgmt.network.models import SecurityRule

action, endpoint, token = sys.argv[1:]
client = NetworkManagementClient(
    object(),
    "s",
    base_url=endpoint,
    authentication_policy=HeadersPolicy({"Authorization": f"Bearer {token}"}),
    polling_interval=0.05,
)


def put(name, priority, **options):
    rule = SecurityRule(
        priority=priority,
        direction="Inbound",
        access="Allow",
        protocol="Tcp",
        source_address_prefixes=["192.0.2.0/28", "192.0.2.64/28"],
        source_port_range="*",
        destination_address_prefix="*",
        destination_port_range="5432",
    )
    try:
        poller = client.security_rules.begin_create_or_update("shop", "nodes", name, rule, **options)
        return poller.result().provisioning_state
    except HttpResponseError as error:
        return error.error.code


def listed(one, many):
    return " ".join([one] if one else many)


if action == "write":
    outcomes = [put("sdk", 300), put("twin", 300), put("sdk", 301, headers={"If-Match": 'W/"stale"'})]
    client.security_rules.begin_delete("shop", "nodes", "sdk").result()
    print(json.dumps(outcomes))
else:
    rules = [
        [
            rule.protocol,
            listed(rule.source_address_prefix, rule.source_address_prefixes),
            listed(rule.destination_address_prefix, rule.destination_address_prefixes),
            listed(rule.destination_port_range, rule.destination_port_ranges),
        ]
        for rule in client.network_security_groups.get("shop", "nodes").security_rules
    ]
    routes = [[route.address_prefix, route.next_hop_ip_address] for route in client.route_tables.get("shop", "pods").routes]
    print(json.dumps({"rules": sorted(rules), "routes": sorted(routes)}))
