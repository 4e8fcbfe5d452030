# Alerts on natslag's metrics, as served by Telegraf with deploy/telegraf/prometheus.conf.
#
# The link and gateway rules show natslag's verdicts: set their thresholds in natslag.conf.
#
# A verdict is read through last_over_time, so that a failed scrape neither resolves an alert nor
# restarts its "for", and so that NatslagCollectorSilent fires before a dead collector's alerts end.
groups:
  - name: natslag-links
    rules:
      - alert: NatslagLinkCritical
        expr: last_over_time(nats_replication_link_severity[5m]) == 3
        labels:
          severity: critical
        annotations:
          summary: >-
            The link from {{ $labels.origin }} to {{ $labels.stream }} is critical.
            See /usr/share/doc/natslag/runbook.md#link-alerts
          # An earlier cause is served until it expires; the current one has the longest since_seconds.
          description: &link >-
            A {{ $labels.kind }} in account {{ or $labels.account_name $labels.account }} at {{ $labels.cluster }}
            {{- with $labels.filter }}, with filter {{ . }}{{ end }}.
            {{- with printf "topk(1, nats_replication_problem_since_seconds{job=%q,instance=%q,domain=%q,cluster=%q,account=%q,stream=%q,kind=%q,origin=%q,origin_api=%q,filter=%q})"
            $labels.job $labels.instance $labels.domain $labels.cluster $labels.account $labels.stream $labels.kind $labels.origin $labels.origin_api $labels.filter
            | query }} State {{ first . | label "state" }}, cause {{ first . | label "cause" }}.{{ end }}
            Run "natslag report" for the evidence.

      - alert: NatslagLinkWarning
        expr: last_over_time(nats_replication_link_severity[5m]) == 2
        labels:
          severity: warning
        annotations:
          summary: >-
            The link from {{ $labels.origin }} to {{ $labels.stream }} has a warning.
            See /usr/share/doc/natslag/runbook.md#link-alerts
          description: *link

      - alert: NatslagLinkUnknown
        expr: last_over_time(nats_replication_link_severity[5m]) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            The link from {{ $labels.origin }} to {{ $labels.stream }} has been unknown for 15 minutes.
            See /usr/share/doc/natslag/runbook.md#link-alerts
          description: *link

      # increase() misses a loss before the first sample. That loss is recent only if the link
      # still has the warning that natslag gives it for ten minutes.
      - alert: NatslagMessagesSkipped
        expr: |
          increase(nats_replication_link_skipped[10m]) > 0
          or (
            (nats_replication_link_skipped > 0 and nats_replication_link_severity >= 2)
            unless last_over_time(nats_replication_link_skipped[5m] offset 10m)
          )
        labels:
          severity: warning
        annotations:
          summary: >-
            Messages left {{ $labels.origin }} before they were copied to {{ $labels.stream }}.
            See /usr/share/doc/natslag/runbook.md#messages_skipped

      # An election can cost one loss. On a young series increase() extrapolates two losses
      # to three, so the plain difference must agree, unless the counter was reset.
      - alert: NatslagLinkFlapping
        expr: |
          increase(nats_replication_link_contact_losses[15m]) >= 3
          and (
            max_over_time(nats_replication_link_contact_losses[15m])
              - min_over_time(nats_replication_link_contact_losses[15m]) >= 3
            or resets(nats_replication_link_contact_losses[15m]) > 0
          )
        labels:
          severity: warning
        annotations:
          summary: >-
            The link from {{ $labels.origin }} to {{ $labels.stream }} lost contact 3 times or more in 15 minutes.
            See /usr/share/doc/natslag/runbook.md#flapping

  - name: natslag-servers
    rules:
      - alert: NatslagGatewayMissing
        expr: last_over_time(nats_replication_gateway_severity[5m]) == 3
        labels:
          severity: critical
        annotations:
          summary: >-
            Server {{ $labels.server }} has no gateway to {{ $labels.gateway }}.
            See /usr/share/doc/natslag/runbook.md#gateway_down

      # The first sample counts from the server's start, so only a rise is news.
      - alert: NatslagGatewaySlowConsumers
        expr: increase(nats_replication_server_slow_consumers_gateways[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: >-
            Server {{ $labels.server }} had a slow consumer on a gateway.
            See /usr/share/doc/natslag/runbook.md#slow-consumers

      # The look-back is shorter than "for", so that a stopped server's last reading cannot fire it.
      - alert: NatslagAPIInflight
        expr: last_over_time(nats_replication_server_api_inflight[2m]) > 100
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            Server {{ $labels.server }} has had over 100 JetStream API requests in flight for 5 minutes.
            See /usr/share/doc/natslag/runbook.md#api-inflight

      # Ordinary clients cause some errors all the time, such as by looking up a stream before making it.
      - alert: NatslagAPIErrors
        expr: rate(nats_replication_server_api_errors[3m]) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            Server {{ $labels.server }} has had over 1 JetStream API error a second for 10 minutes.
            See /usr/share/doc/natslag/runbook.md#api-errors

  - name: natslag-collector
    rules:
      - alert: NatslagTargetDown
        expr: last_over_time(nats_replication_target_up[5m]) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            natslag cannot read {{ $labels.target }}.
            See /usr/share/doc/natslag/runbook.md#target-down

      # A target that stays down has the alert above. One that comes and goes has this one.
      - alert: NatslagViewIncomplete
        expr: |
          last_over_time(nats_replication_target_complete[2m]) == 0
          unless max_over_time(nats_replication_target_up[2m]) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            natslag sees only part of {{ $labels.target }}.
            See /usr/share/doc/natslag/runbook.md#view-incomplete

      # A collector is expected if it reported within a day, or is a target of the job "natslag".
      # With none expected, absent() stands in. Telegraf serves a dead collector's last gather for
      # one minute, so this fires after two.
      - alert: NatslagCollectorSilent
        expr: |
          group by (job, instance) (last_over_time(nats_replication_gather_links[1d]) or up{job="natslag"})
            unless on (job, instance) nats_replication_gather_links
          or absent_over_time(nats_replication_gather_links[1d])
            unless on () up{job="natslag"}
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            No metrics from natslag{{ with $labels.instance }} at {{ . }}{{ end }}: its links are not watched.
            See /usr/share/doc/natslag/runbook.md#collector-silent
