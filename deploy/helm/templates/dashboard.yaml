{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "natslag.metadata" (list . .Values.dashboard.labels) | replace "\nnamespace:" "-dashboard\nnamespace:" | nindent 2 }}
data:
  natslag.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
