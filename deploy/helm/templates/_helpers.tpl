{{- define "natslag.name" -}}
{{ contains "natslag" .Release.Name | ternary .Release.Name (printf "%s-natslag" .Release.Name) | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "natslag.selector" -}}
app.kubernetes.io/name: natslag
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root, and more labels. */}}
{{- define "natslag.metadata" -}}
{{- $root := first . -}}
name: {{ include "natslag.name" $root }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "natslag.selector" $root | nindent 2 }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
  {{- with last . }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "natslag.config" -}}
{{- $block := merge (deepCopy .Values.config) (dict "state_file" "/var/lib/natslag/state") -}}
{{ toToml (dict "inputs" (dict "nats_replication" (list $block))) }}
{{- end }}
