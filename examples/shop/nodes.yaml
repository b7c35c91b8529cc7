# Nine nodes in three zones. The third zone has the one node with a GPU.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-a1
      labels: {kubernetes.io/hostname: worker-a1, topology.kubernetes.io/zone: zone-a}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-a2
      labels: {kubernetes.io/hostname: worker-a2, topology.kubernetes.io/zone: zone-a}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-a3
      labels: {kubernetes.io/hostname: worker-a3, topology.kubernetes.io/zone: zone-a}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-b1
      labels: {kubernetes.io/hostname: worker-b1, topology.kubernetes.io/zone: zone-b}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-b2
      labels: {kubernetes.io/hostname: worker-b2, topology.kubernetes.io/zone: zone-b}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-b3
      labels: {kubernetes.io/hostname: worker-b3, topology.kubernetes.io/zone: zone-b}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-c1
      labels: {kubernetes.io/hostname: worker-c1, topology.kubernetes.io/zone: zone-c}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: worker-c2
      labels: {kubernetes.io/hostname: worker-c2, topology.kubernetes.io/zone: zone-c}
    status:
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-c1
      labels: {kubernetes.io/hostname: gpu-c1, topology.kubernetes.io/zone: zone-c}
    spec:
      taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
    status:
      allocatable: {cpu: "8", memory: 32Gi, pods: "110", nvidia.com/gpu: "2"}
