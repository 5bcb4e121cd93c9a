param nodes int
param dns string
param subnet string

resource cluster 'Microsoft.ContainerService/managedClusters@2024-02-01' = {
  name: 'shop'
  properties: {
    agentPoolProfiles: [{ name: 'system', mode: 'System', count: nodes, maxPods: 30, vnetSubnetID: subnet }]
    networkProfile: {
      networkPlugin: 'azure'
      serviceCidr: '172.20.0.0/16'
      dnsServiceIP: dns
    }
  }
}
