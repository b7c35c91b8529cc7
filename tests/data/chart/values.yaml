replicas: 3
ingress: false
tolerations: []
resources:
  limits: {cpu: "3", memory: 1Gi}
