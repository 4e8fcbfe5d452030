# No image is published. Build one with `make image`, and push it to your registry.
image:
  repository: natslag
  tag: latest
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One [[inputs.nats_replication]] block; `natslag config` explains every option.
# The default is the headless Service of the official NATS chart, released as "nats" in this namespace.
config:
  servers:
    - dns+http://nats-headless:8222

# Time between gathers.
interval: 10s

# Secrets whose keys become variables, for "${NAME}" in the config.
envFromSecrets: []
# Secrets whose keys become files in /etc/natslag/secrets/SECRET/, for credentials and certificates.
secretFiles: []
# The path of a Prometheus web config among those files, for TLS and basic auth.
webConfigFile: ""

# Without a volume, history outlives a restart of the container, but not a new pod.
persistence:
  enabled: false
  existingClaim: ""
  storageClassName: ""
  size: 1Gi

# Enough for 10,000 links.
resources:
  requests: {cpu: 20m, memory: 64Mi}
  limits: {memory: 512Mi}

# Set runAsUser, runAsGroup and fsGroup to null on OpenShift, which chooses them.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# These two need the Prometheus Operator. Give them the labels that your Prometheus selects.
serviceMonitor:
  enabled: false
  labels: {}
  # Added to the endpoint, such as scheme, tlsConfig or basicAuth.
  endpoint: {interval: 15s}
prometheusRule:
  enabled: false
  labels: {}
  # Where your team reads docs/runbook.md.
  runbookUrl: ""

# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
