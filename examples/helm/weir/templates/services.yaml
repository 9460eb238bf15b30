apiVersion: v1
kind: Service
metadata:
  name: {{ include "weir.name" . }}
  labels: {{- include "weir.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  {{- with .Values.service.externalTrafficPolicy }}
  externalTrafficPolicy: {{ . }}
  {{- end }}
  selector: {{- include "weir.selector" . | nindent 4 }}
  ports:
    {{- range $name, $listener := .Values.config.listeners }}
    - name: {{ regexReplaceAll "[^a-z0-9]" (lower $name) "-" | quote }}
      port: {{ include "weir.port" $listener }}
    {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "weir.name" . }}-admin
  labels: {{- include "weir.labels" . | nindent 4 }}
spec:
  clusterIP: None
  # A node that is not ready is the one whose metrics are wanted.
  publishNotReadyAddresses: true
  selector: {{- include "weir.selector" . | nindent 4 }}
  ports:
    - name: admin
      port: {{ include "weir.port" .Values.config.admin }}
