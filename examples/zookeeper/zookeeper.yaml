# Three ZooKeeper servers, no two on one node, so that the loss of a node cannot cost the quorum.
apiVersion: v1
kind: Service
metadata:
  name: zk
spec:
  clusterIP: None
  selector: {app: zk}
  ports:
    - {name: client, port: 2181}
    - {name: quorum, port: 2888}
    - {name: election, port: 3888}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: zk
spec:
  replicas: 3
  serviceName: zk
  selector:
    matchLabels: {app: zk}
  template:
    metadata:
      labels: {app: zk}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: zk}
      containers:
        - name: zookeeper
          image: zookeeper:3.9
          resources:
            requests: {cpu: "1", memory: 2Gi}
