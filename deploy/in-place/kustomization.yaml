# berth as default-scheduler. It shares kube-scheduler's lease, so only one of the two schedules at a time.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../beside]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/args/1, value: --scheduler-name=default-scheduler}
  - target: {kind: Role}
    patch: |
      - {op: test, path: /rules/1/resourceNames/0, value: berth}
      - {op: replace, path: /rules/1/resourceNames/0, value: kube-scheduler}
