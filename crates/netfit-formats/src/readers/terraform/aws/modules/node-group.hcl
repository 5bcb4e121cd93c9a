# terraform-aws-modules/eks/aws//modules/eks-managed-node-group.

variable "create" { default = true }
variable "max_size" { default = 3 }
variable "update_config" { default = { max_unavailable_percentage = 33 } }
variable "pre_bootstrap_user_data" { default = "" }
variable "bootstrap_extra_args" { default = "" }
variable "cloudinit_pre_nodeadm" { default = [] }

resource "aws_launch_template" "this" {
  image_id = var.ami_id
  user_data = join("\n", concat(
    ["#!", var.pre_bootstrap_user_data, var.bootstrap_extra_args],
    [for part in var.cloudinit_pre_nodeadm : part.content],
  ))
}

resource "aws_eks_node_group" "this" {
  count           = var.create ? 1 : 0
  cluster_name    = var.cluster_name
  node_group_name = var.name
  subnet_ids      = var.subnet_ids
  instance_types  = var.instance_types
  ami_type        = var.ami_type
  update_config   = var.update_config

  scaling_config {
    desired_size = coalesce(var.desired_size, var.min_size, 1)
    max_size     = var.max_size
  }

  launch_template { id = coalesce(var.launch_template_id, aws_launch_template.this.id) }
}
