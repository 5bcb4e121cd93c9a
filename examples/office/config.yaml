# /etc/rancher/k3s/config.yaml
cluster-cidr: 10.42.0.0/16,fd00:42::/56
service-cidr: 10.43.0.0/16,fd00:43::/112
node-ip: 192.168.1.10,fd00:1::10
kubelet-arg:
  - max-pods=500
