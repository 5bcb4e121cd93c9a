cluster-cidr: ${LAB_POD_RANGE}
service-cidr: ${LAB_SERVICE_RANGES}
kube-controller-manager-arg:
  - node-cidr-mask-size=${LAB_NODE_MASK}
  - flex-volume-plugin-dir=/var/lib/kubelet/volumeplugins
# The lab has none of their images.
disable: [coredns, servicelb, traefik, local-storage, metrics-server]
disable-network-policy: true
