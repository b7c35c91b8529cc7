replicas: 2
tag: "1"
cache: true
