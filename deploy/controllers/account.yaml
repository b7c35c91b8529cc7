# The controllers' account, and all that it may do. It cannot act as another user or grant a right. But it can read
# every Secret and start any pod, so guard it as you would an administrator's.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-controllers
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-controllers
rules:
  # The garbage collector and the emptying of namespaces reach every kind.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [namespaces/finalize, namespaces/status]
    verbs: [update]
  # What the controllers make.
  - apiGroups: [""]
    resources: [configmaps, endpoints, events, persistentvolumeclaims, persistentvolumes, pods, serviceaccounts]
    verbs: [create]
  - apiGroups: [apps]
    resources: [controllerrevisions, replicasets]
    verbs: [create]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [create]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  # The election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, update]
  # Checking who asks for /metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-controllers
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-controllers}
subjects:
  - {kind: ServiceAccount, name: berth-controllers, namespace: kube-system}
