{{/* A StatefulSet's name must leave room for its revision's hash in a label. */}}
{{- define "weir.name" -}}
{{ ternary .Release.Name (print .Release.Name "-weir") (contains "weir" .Release.Name) | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "weir.selector" -}}
app.kubernetes.io/name: weir
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "weir.labels" -}}
{{ include "weir.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "weir.tokenSecret" -}}
{{ .Values.adminTokenSecret | default (print (include "weir.name" .) "-token") }}
{{- end }}

{{/* The port of a listener or of the admin server. */}}
{{- define "weir.port" -}}
{{- if not (regexMatch `^(0\.0\.0\.0|\[::\])?:[1-9][0-9]*$` (toString .address)) }}
{{- fail (printf "config: nothing outside the pod reaches the address %v; write one such as \":1883\"" .address) }}
{{- end }}
{{- splitList ":" .address | last }}
{{- end }}

{{- define "weir.config" -}}
{{- if .Values.config.admin.token }}
{{- fail "config.admin.token belongs in a Secret; name that in adminTokenSecret" }}
{{- end }}
{{- if or .Values.config.data_dir (dig "cluster" "drain_time" "" .Values.config) (dig "cluster" "node_id" "" .Values.config) }}
{{- fail "config: the chart sets data_dir, cluster.node_id and cluster.drain_time; for the last, use drainSeconds" }}
{{- end }}
{{- $config := set (deepCopy .Values.config) "data_dir" "/var/lib/weir/data" }}
{{- if and $config.cluster (int .Values.drainSeconds) }}
{{- $_ := set $config.cluster "drain_time" (printf "%ds" (int .Values.drainSeconds)) }}
{{- end }}
{{- toYaml $config }}
{{- end }}
