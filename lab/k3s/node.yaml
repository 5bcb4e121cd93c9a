token: "${TOKEN}"
pause-image: lab.local/busybox:1
# Pods get no cgroups, and /usr is the machine's.
kubelet-arg:
  - cgroups-per-qos=false
  - enforce-node-allocatable=
  - kubelet-cgroups=
  - runtime-cgroups=
  - oom-score-adj=0
  - eviction-hard=memory.available<1Mi
  - image-gc-high-threshold=100
  - volume-plugin-dir=/var/lib/kubelet/volumeplugins
kube-proxy-arg:
  - oom-score-adj=0
