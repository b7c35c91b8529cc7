{{- if .Values.ingress }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ .Release.Name }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  queue.yaml: |
    ---
    kind: Pod
---
apiVersion: monitoring.example.com/v1
kind: Monitor
metadata:
  name: {{ .Release.Name }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  annotations:
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: &labels
      app: {{ .Release.Name | quote }}
  template:
    metadata:
      labels: *labels
    spec:
      nodeSelector:
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      containers:
        - name: queue
          image: "example.com/queue:{{ .Chart.Version }}"
          resources: {{- toYaml .Values.resources | nindent 12 }}
