apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
discovery:
  bootstrapToken: {apiServerEndpoint: "${NET}.11:6443", token: "${TOKEN}", unsafeSkipCAVerification: true}
nodeRegistration:
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs: [{name: node-ip, value: "${ADDRESS}"}]
skipPhases: [preflight]
timeouts: {kubernetesAPICall: "${PATIENCE}s"}
