apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "natslag.metadata" (list . dict) | nindent 2 }}
data:
  natslag.conf: |
    {{- include "natslag.config" . | nindent 4 }}
