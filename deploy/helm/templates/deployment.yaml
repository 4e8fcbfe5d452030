apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "natslag.metadata" (list . dict) | nindent 2 }}
spec:
  # One collector owns the history, so the old one must end before the new one starts.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "natslag.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "natslag.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "natslag.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      # A Service named "nats" would otherwise set NATS_* variables.
      enableServiceLinks: false
      securityContext: {{ toJson .Values.podSecurityContext }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - name: natslag
          image: {{ printf "%s:%s" .Values.image.repository .Values.image.tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --config=/etc/natslag/config/natslag.conf
            - --listen=:9273
            - --interval={{ .Values.interval }}
            {{- with .Values.webConfigFile }}
            - {{ printf "--web.config.file=%s" . | quote }}
            {{- end }}
          {{- with .Values.envFromSecrets }}
          envFrom:
            {{- range . }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 9273}
          {{- /* A web config puts /healthz behind its TLS and its password too. */}}
          {{- $probe := .Values.webConfigFile | empty | ternary "httpGet: {path: /healthz, port: metrics}" "tcpSocket: {port: metrics}" }}
          livenessProbe:
            {{ $probe }}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            {{ $probe }}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/natslag/config, readOnly: true}
            - {name: state, mountPath: /var/lib/natslag}
            {{- range $i, $name := .Values.secretFiles }}
            - {name: secret-{{ $i }}, mountPath: /etc/natslag/secrets/{{ $name }}, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "natslag.name" . }}}
        - name: state
          {{- if .Values.persistence.enabled }}
          persistentVolumeClaim: {claimName: {{ .Values.persistence.existingClaim | default (include "natslag.name" .) | quote }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- range $i, $name := .Values.secretFiles }}
        - name: secret-{{ $i }}
          secret: {secretName: {{ quote $name }}, defaultMode: 0440}
        {{- end }}
