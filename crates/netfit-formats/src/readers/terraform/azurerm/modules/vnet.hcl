# Azure/vnet/azurerm and Azure/network/azurerm.

variable "vnet_name" { default = "acctvnet" }
variable "address_space" { default = "10.0.0.0/16" }
variable "subnet_prefixes" { default = ["10.0.1.0/24"] }
variable "subnet_names" { default = ["subnet1"] }

resource "azurerm_virtual_network" "this" {
  name                = var.vnet_name
  resource_group_name = var.resource_group_name
  address_space       = coalescelist(var.address_spaces, flatten([var.address_space]))
}

resource "azurerm_subnet" "this" {
  count                     = length(var.subnet_names)
  parent_id                 = azurerm_virtual_network.this.id
  name                      = var.subnet_names[count.index]
  address_prefixes          = [var.subnet_prefixes[count.index]]
  network_security_group_id = try(var.nsg_ids[var.subnet_names[count.index]], null)
  route_table_id            = try(var.route_tables_ids[var.subnet_names[count.index]], null)
}

output "vnet_id" { value = azurerm_virtual_network.this.id }
output "vnet_name" { value = var.vnet_name }
output "vnet_address_space" { value = azurerm_virtual_network.this.address_space }
output "vnet_subnets" { value = azurerm_subnet.this[*].id }
output "vnet_subnets_name_id" { value = zipmap(var.subnet_names, azurerm_subnet.this[*].id) }
