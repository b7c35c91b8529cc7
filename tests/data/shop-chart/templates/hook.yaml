apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-hook
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
