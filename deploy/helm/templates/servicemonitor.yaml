{{- if .Values.serviceMonitor.enabled }}
{{- $collector := printf "%s/%s" .Release.Namespace (include "natslag.name" .) }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "natslag.metadata" (list . .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "natslag.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      # natslag's "cluster" is the NATS cluster.
      honorLabels: true
      # A new pod is the same collector, with the same series.
      relabelings:
        - {action: replace, targetLabel: job, replacement: natslag}
        - {action: replace, targetLabel: instance, replacement: {{ quote $collector }}}
        - {action: replace, targetLabel: host, replacement: {{ quote $collector }}}
        - {action: labeldrop, regex: pod}
      {{- with .Values.serviceMonitor.endpoint }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
{{- end }}
