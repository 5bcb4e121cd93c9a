# Azure/aks/azurerm, with the names of versions 9 to 11.

variable "agents_count" { default = 2 }
variable "agents_pool_max_surge" { default = "10%" }
variable "agents_pool_name" { default = "nodepool" }
variable "network_plugin" { default = "kubenet" }
variable "node_pools" { default = {} }

resource "azurerm_kubernetes_cluster" "main" {
  name                = try(coalesce(var.cluster_name, "${var.prefix}-aks"), "aks")
  resource_group_name = var.resource_group_name
  node_resource_group = var.node_resource_group
  kubernetes_version  = var.kubernetes_version

  default_node_pool {
    name                 = var.agents_pool_name
    auto_scaling_enabled = local.autoscales
    node_count           = local.autoscales ? null : var.agents_count
    min_count            = var.agents_min_count
    max_count            = var.agents_max_count
    max_pods             = var.agents_max_pods
    vnet_subnet_id       = try(var.vnet_subnet.id, var.vnet_subnet_id)
    pod_subnet_id        = try(var.pod_subnet.id, var.pod_subnet_id)
    upgrade_settings { max_surge = var.agents_pool_max_surge }
  }

  network_profile {
    network_plugin      = var.network_plugin
    network_plugin_mode = var.network_plugin_mode
    network_policy      = var.network_policy
    network_data_plane  = var.ebpf_data_plane
    ip_versions         = var.network_ip_versions
    pod_cidr            = var.net_profile_pod_cidr
    pod_cidrs           = var.net_profile_pod_cidrs
    service_cidr        = var.net_profile_service_cidr
    service_cidrs       = var.net_profile_service_cidrs
    dns_service_ip      = var.net_profile_dns_service_ip
    outbound_type       = var.net_profile_outbound_type
    load_balancer_sku   = var.load_balancer_sku
    nat_gateway_profile = var.nat_gateway_profile

    dynamic "load_balancer_profile" {
      for_each = coalesce(var.load_balancer_profile_enabled, false) ? [1] : []
      content {
        managed_outbound_ip_count = var.load_balancer_profile_managed_outbound_ip_count
        outbound_ip_address_ids   = var.load_balancer_profile_outbound_ip_address_ids
        outbound_ip_prefix_ids    = var.load_balancer_profile_outbound_ip_prefix_ids
        outbound_ports_allocated  = var.load_balancer_profile_outbound_ports_allocated
      }
    }
  }
}

locals {
  autoscales = coalesce(var.auto_scaling_enabled, var.enable_auto_scaling, false)
}

resource "azurerm_kubernetes_cluster_node_pool" "extra" {
  for_each              = var.node_pools == null ? {} : var.node_pools
  kubernetes_cluster_id = azurerm_kubernetes_cluster.main.id
  name                  = try(each.value.name, each.key)
  auto_scaling_enabled  = try(each.value.auto_scaling_enabled, each.value.enable_auto_scaling, null)
  node_count            = try(each.value.node_count, null)
  min_count             = try(each.value.min_count, null)
  max_count             = try(each.value.max_count, null)
  max_pods              = try(each.value.max_pods, null)
  vnet_subnet_id        = try(each.value.vnet_subnet.id, each.value.vnet_subnet_id, null)
  pod_subnet_id         = try(each.value.pod_subnet.id, each.value.pod_subnet_id, null)
  os_type               = try(each.value.os_type, null)
  priority              = try(each.value.priority, null)
  mode                  = try(each.value.mode, null)
  upgrade_settings      = try(each.value.upgrade_settings, null)
}

output "aks_id" { value = azurerm_kubernetes_cluster.main.id }
output "aks_name" { value = azurerm_kubernetes_cluster.main.name }
