{{- $cluster := not (empty .Values.config.cluster) }}
{{- $replicas := int (ternary (ternary 3 1 $cluster) .Values.replicas (kindIs "invalid" .Values.replicas)) }}
{{- if and (gt $replicas 1) (not $cluster) }}
{{- fail "more than one replica needs config.cluster; without it, each would be a broker of its own" }}
{{- end }}
{{- if hasKey .Values.mounts "config" }}
{{- fail "mounts.config: /etc/weir/config holds weir.yaml; choose another name" }}
{{- end }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.config.admin.cert_file) }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "weir.name" . }}
  labels: {{- include "weir.labels" . | nindent 4 }}
spec:
  serviceName: {{ include "weir.name" . }}-admin
  replicas: {{ $replicas }}
  # Nodes may start together. An update still takes one at a time.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {{- include "weir.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "weir.labels" . | nindent 8 }}
      annotations:
        # Weir reloads the other sections by itself, and drops nobody.
        checksum/config: {{ omit .Values.config "auth" "acl" "extensions" "integrations" "clients" | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      terminationGracePeriodSeconds: {{ add 30 (ternary .Values.drainSeconds 0 $cluster) }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- with pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "weir.selector" . | nindent 14 }}
      containers:
        - name: weir
          image: {{ printf "%s:%v" .Values.image.repository .Values.image.tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - {name: WEIR_CONFIG, value: /etc/weir/config/weir.yaml}
            - name: WEIR_ADMIN__TOKEN
              valueFrom:
                secretKeyRef: {name: {{ include "weir.tokenSecret" . | quote }}, key: token}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          envFrom: {{- toYaml .Values.envFrom | nindent 12 }}
          ports:
            - {name: admin, containerPort: {{ include "weir.port" .Values.config.admin }}}
            {{- range .Values.config.listeners }}
            - containerPort: {{ include "weir.port" . }}
            {{- end }}
          # /healthz answers during recovery too, so a long start needs no probe of its own.
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: {{ $scheme }}}
            periodSeconds: 3
            timeoutSeconds: 3
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/weir}
            - {name: tmp, mountPath: /tmp}
            - {name: config, mountPath: /etc/weir/config, readOnly: true}
            {{- range $name, $_ := .Values.mounts }}
            - {name: mount-{{ $name }}, mountPath: /etc/weir/{{ $name }}, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: config, configMap: {name: {{ include "weir.name" . }}}}
        {{- range $name, $source := .Values.mounts }}
        - name: mount-{{ $name }}
          {{- toYaml $source | nindent 10 }}
        {{- end }}
  {{- if $cluster }}
        - {name: data, emptyDir: {}}
  {{- else }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.storage.size | quote }}}
  {{- end }}
