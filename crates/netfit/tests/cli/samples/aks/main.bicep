param nodes int = 9
param dns string = '172.21.0.10'
var space = '10.40.0.0/16'

resource network 'Microsoft.Network/virtualNetworks@2023-09-01' = {
  name: 'main'
  properties: {
    addressSpace: { addressPrefixes: [space] }
    subnets: [for (name, index) in ['nodes']: {
      name: name
      properties: { addressPrefix: cidrSubnet(space, 24, index) }
    }]
  }
}

module cluster 'modules/cluster.bicep' = {
  name: 'cluster'
  params: { nodes: nodes, dns: dns, subnet: network.properties.subnets[0].id }
}
