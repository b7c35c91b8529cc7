# berth beside kube-scheduler, for the pods with schedulerName: berth.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [account.yaml, deployment.yaml]
