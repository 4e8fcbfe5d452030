{{- if .Values.prometheusRule.enabled }}
{{- $rules := .Files.Get "files/alerts.yml" }}
{{- with .Values.prometheusRule.runbookUrl }}
{{- $rules = replace "file:///usr/share/doc/natslag/runbook.md" . $rules }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "natslag.metadata" (list . .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- fromYaml $rules | toYaml | nindent 2 }}
{{- end }}
