# /etc/rancher/k3s/config.yaml for a few large machines.
tls-san:
  - api.example.com
kubelet-arg:
  - max-pods=500
