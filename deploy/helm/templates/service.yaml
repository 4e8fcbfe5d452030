apiVersion: v1
kind: Service
metadata:
  {{- include "natslag.metadata" (list . dict) | nindent 2 }}
spec:
  selector:
    {{- include "natslag.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9273, targetPort: metrics}
