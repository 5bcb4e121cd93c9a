variable "space" { default = "10.40.0.0/16" }
variable "bits" { default = 4 }
variable "nodes" { default = 3 }

resource "azurerm_virtual_network" "this" {
  name                = "main"
  resource_group_name = "shop"
  address_space       = [var.space]
}

resource "azurerm_subnet" "nodes" {
  name                 = "nodes"
  resource_group_name  = "shop"
  virtual_network_name = azurerm_virtual_network.this.name
  address_prefixes     = [cidrsubnet(var.space, var.bits, 1)]
}

resource "azurerm_kubernetes_cluster" "this" {
  name                = "shop"
  resource_group_name = "shop"

  default_node_pool {
    name           = "system"
    node_count     = var.nodes
    vnet_subnet_id = azurerm_subnet.nodes.id
  }

  network_profile {
    network_plugin = "azure"
  }
}
