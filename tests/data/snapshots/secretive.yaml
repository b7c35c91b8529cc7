# Workloads with the word HUSH wherever a secret may stand. No snapshot of them may hold it.
apiVersion: v1
kind: Namespace
metadata: {name: shop, annotations: {owner: HUSH}}
---
apiVersion: v1
kind: Secret
metadata: {name: keys, namespace: shop}
stringData: {key: HUSH}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
data: {key: HUSH}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: share}
provisioner: files.example.com
parameters: {password: HUSH}
mountOptions: [password=HUSH]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: share-1}
spec:
  storageClassName: share
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  mountOptions: [password=HUSH]
  csi: {driver: files.example.com, volumeHandle: one, volumeAttributes: {key: HUSH}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: old}
spec:
  storageClassName: old
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  storageos: {volumeName: old, secretRef: {namespace: shop, name: HUSH}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 100
description: HUSH
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  annotations: {kubernetes.io/change-cause: kubectl set env deploy/web KEY=HUSH}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {agent.example.com/config: HUSH}
    spec:
      tolerations: [{key: spot, operator: Exists}]
      initContainers: [{name: migrate, image: web:1, command: [migrate, --password=HUSH]}]
      containers:
        - name: web
          image: web:1
          args: [--token=HUSH]
          workingDir: /HUSH
          env:
            - {name: KEY, value: HUSH-1}
            - {name: OTHER, valueFrom: {secretKeyRef: {name: keys, key: HUSH}}}
          resources: {requests: {cpu: 100m}}
          livenessProbe: {exec: {command: [check, HUSH]}}
          readinessProbe:
            initialDelaySeconds: 60
            httpGet: {port: 80, path: "/ready?key=HUSH", httpHeaders: [{name: Authorization, value: HUSH}]}
          lifecycle:
            postStart: {httpGet: {port: 80, path: /HUSH}}
            preStop: {exec: {command: [HUSH]}}
          securityContext: {windowsOptions: {gmsaCredentialSpec: HUSH}}
      volumes:
        - {name: keys, secret: {secretName: keys}}
        - {name: source, gitRepo: {repository: "https://me:HUSH@example.com/a.git"}}
        - {name: flex, flexVolume: {driver: example/cifs, options: {password: HUSH}}}
        - {name: inline, csi: {driver: files.example.com, volumeAttributes: {key: HUSH}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec: {minAvailable: 2, selector: {matchLabels: {app: web}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      priorityClassName: high
      containers:
        - {name: db, image: db:1, env: [{name: KEY, value: HUSH-1}], livenessProbe: {grpc: {port: 80, service: HUSH}}}
  volumeClaimTemplates:
    - metadata: {name: data, annotations: {key: HUSH}}
      spec: {storageClassName: share, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs, namespace: shop, annotations: {berth/audit-ignore: "*"}}
spec:
  selector: {matchLabels: {app: logs}}
  template:
    metadata: {labels: {app: logs}}
    spec:
      containers: [{name: logs, image: logs:1, command: [ship, HUSH]}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup, namespace: shop}
spec:
  schedule: "0 0 1 1 *"
  jobTemplate:
    metadata: {annotations: {key: HUSH}}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: backup, image: db:1, args: [HUSH]}]
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: machine-1, namespace: shop}
revision: 1
data: {cloudInit: HUSH, spec: {template: {spec: {domain: HUSH, volumes: [{name: a, cloudInit: HUSH}]}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: tool, namespace: shop, annotations: {note: HUSH}}
spec:
  containers: [{name: tool, image: tool:1, command: [HUSH], env: [{name: KEY, value: HUSH}]}]
