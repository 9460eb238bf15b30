{{- if not .Values.adminTokenSecret }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace (include "weir.tokenSecret" .) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "weir.tokenSecret" . }}
  labels: {{- include "weir.labels" . | nindent 4 }}
data:
  token: {{ dig "data" "token" (randAlphaNum 40 | b64enc) $kept | quote }}
{{- end }}
