# Alerts on natslag's metrics, from `natslag serve` or from Telegraf with deploy/telegraf/prometheus.conf.
#
# To point runbook_url at your own copy of the runbook, set the external label natslag_runbook to its URL.
#
# The link and gateway rules show natslag's verdicts: set their thresholds in natslag.conf.
#
# A verdict is read through last_over_time, so that a failed scrape neither resolves an alert nor
# restarts its "for", and so that NatslagCollectorSilent fires before a dead collector's alerts end.
groups:
  - name: natslag-links
    rules:
      # Telegraf serves a cause for a minute after it has ended. The current one has the link's own
      # severity, and its clock runs; among equals it is the newest.
      - record: link:nats_replication_cause:current
        expr: |
          topk without (state, cause) (1,
            1 / count_over_time(nats_replication_problem_since_seconds[5m])
            + 2 * (
              idelta(nats_replication_problem_since_seconds[2m]) != bool 0
              or 0 * nats_replication_problem_since_seconds + 1
            )
            + 4 * (
              nats_replication_problem_severity == bool ignoring (state, cause) group_left () nats_replication_link_severity
              or 0 * nats_replication_problem_since_seconds
            )
          )

      # These three find each link's edge: the end whose domain has fewer links, since a hub has the most.
      # A link inside the hub has none, and nor has one where there are no domains.
      - record: domain:nats_replication_links:last
        expr: max by (job, instance, domain) (last_over_time(nats_replication_domain_links[5m]))

      - record: ends:nats_replication_origin_as_edge:info
        expr: |
          label_replace(
            group by (job, instance, domain, origin_api) (
              last_over_time(nats_replication_link_severity[5m])
              or nats_replication_link_skipped
              or nats_replication_link_contact_losses
              or last_over_time(nats_replication_risk_severity[5m])
            ),
            "edge", "$1", "origin_api", `\$JS\.([^.]+)\.API`
          )

      - record: ends:nats_replication_edge:info
        expr: |
          group by (job, instance, domain, origin_api, edge) (
            ends:nats_replication_origin_as_edge:info{domain=""}
            or ends:nats_replication_origin_as_edge:info{edge!=""}
              * on (job, instance, domain) group_left () domain:nats_replication_links:last
              > on (job, instance, edge) group_left () label_replace(domain:nats_replication_links:last, "edge", "$1", "domain", "(.*)")
            or ends:nats_replication_origin_as_edge:info{edge=""}
              * on (job, instance, domain) group_left () domain:nats_replication_links:last
              >= on (job, instance) group_left () max by (job, instance) (domain:nats_replication_links:last)
            or ignoring (edge) label_replace(ends:nats_replication_origin_as_edge:info, "edge", "$1", "domain", "(.*)")
          )

      # Only offline_for makes a link ok while it is disconnected (4) or unobserved (8).
      - record: link:nats_replication_excused:info
        expr: |
          (nats_replication_link_state_code == 4 or nats_replication_link_state_code == 8)
          and nats_replication_link_severity == 0

      # This counts the edges that are critical, and were the last to go, once only the hub is left.
      # Edges that overstayed long before the others went to sleep are no outage of the hub.
      - record: instance:nats_replication_edges_lost_together:count
        expr: |
          count by (job, instance) (
            nats_replication_domain_offline_seconds - 120
              <= on (job, instance) group_left ()
              min by (job, instance) (nats_replication_domain_offline_seconds and nats_replication_domain_up == 0)
            and nats_replication_domain_up == 0
            and nats_replication_domain_severity == 3
          )
          and sum by (job, instance) (nats_replication_domain_up) <= 1

      # It stands for five minutes after the first edge is back, while the links wait to retry.
      - alert: NatslagFleetDown
        expr: max_over_time(instance:nats_replication_edges_lost_together:count[5m]) >= 3
        labels:
          severity: critical
        annotations:
          summary: >-
            The hub has no edge left: {{ $value }} went away together and are critical.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#fleet-down'

      - alert: NatslagLinkCritical
        expr: |
          (last_over_time(nats_replication_link_severity[5m]) == 3)
          * on (job, instance, domain, origin_api) group_left (edge) ends:nats_replication_edge:info
        labels:
          severity: critical
        annotations:
          summary: >-
            The link from {{ $labels.origin }}{{ with $labels.origin_api }} in {{ reReplaceAll `^\$JS\.|\.API$` "" . }}{{ end }}
            to {{ $labels.stream }}{{ with $labels.cluster }} at {{ . }}{{ end }}{{ with $labels.domain }} in {{ . }}{{ end }}
            is critical.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#link-alerts'
          description: &link >-
            A {{ $labels.kind }} in account {{ or $labels.account_name $labels.account }}
            {{- with $labels.filter }}, with filter {{ . }}{{ end }}.
            {{- $link := printf "{job=%q,instance=%q,domain=%q,cluster=%q,account=%q,stream=%q,kind=%q,origin=%q,origin_api=%q,filter=%q}"
            $labels.job $labels.instance $labels.domain $labels.cluster $labels.account $labels.stream $labels.kind $labels.origin $labels.origin_api $labels.filter }}
            {{- with print "link:nats_replication_cause:current" $link | query }} State {{ first . | label "state" }}, cause {{ first . | label "cause" }}.{{ end }}
            {{- with print "nats_replication_link_rpo_seconds" $link " > 0" | query }} RPO {{ first . | value | humanizeDuration }}.{{ end }}
            {{- with print "nats_replication_link_behind_at_least" $link " > 0" | query }} Behind by at least {{ first . | value | printf "%.0f" }}.
            {{- else }}{{ with print "nats_replication_link_behind" $link " > 0" | query }} Behind by {{ first . | value | printf "%.0f" }}.{{ end }}{{ end }}
            {{- with print "nats_replication_link_headroom_seconds" $link | query }} Headroom {{ first . | value | humanizeDuration }}.{{ end }}
            Run "natslag report" for the evidence.

      - alert: NatslagLinkWarning
        expr: |
          (last_over_time(nats_replication_link_severity[5m]) == 2)
          * on (job, instance, domain, origin_api) group_left (edge) ends:nats_replication_edge:info
        labels:
          severity: warning
        annotations:
          summary: >-
            The link from {{ $labels.origin }}{{ with $labels.origin_api }} in {{ reReplaceAll `^\$JS\.|\.API$` "" . }}{{ end }}
            to {{ $labels.stream }}{{ with $labels.cluster }} at {{ . }}{{ end }}{{ with $labels.domain }} in {{ . }}{{ end }}
            has a warning.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#link-alerts'
          description: *link

      - alert: NatslagLinkUnknown
        expr: |
          (last_over_time(nats_replication_link_severity[5m]) == 1)
          * on (job, instance, domain, origin_api) group_left (edge) ends:nats_replication_edge:info
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            The link from {{ $labels.origin }}{{ with $labels.origin_api }} in {{ reReplaceAll `^\$JS\.|\.API$` "" . }}{{ end }}
            to {{ $labels.stream }}{{ with $labels.cluster }} at {{ . }}{{ end }}{{ with $labels.domain }} in {{ . }}{{ end }}
            has been unknown for 15 minutes.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#link-alerts'
          description: *link

      # increase() misses a loss before the first sample. That loss is recent only if the link
      # still has the warning that natslag gives it for ten minutes.
      - alert: NatslagMessagesSkipped
        expr: |
          (
            increase(nats_replication_link_skipped[10m]) > 0
            or (
              (nats_replication_link_skipped > 0 and nats_replication_link_severity >= 2)
              unless last_over_time(nats_replication_link_skipped[5m] offset 10m)
            )
          )
          * on (job, instance, domain, origin_api) group_left (edge) ends:nats_replication_edge:info
        labels:
          severity: warning
        annotations:
          summary: >-
            Messages left {{ $labels.origin }}{{ with $labels.origin_api }} in {{ reReplaceAll `^\$JS\.|\.API$` "" . }}{{ end }}
            before they were copied to {{ $labels.stream }}{{ with $labels.cluster }} at {{ . }}{{ end }}{{ with $labels.domain }} in {{ . }}{{ end }}.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#messages_skipped'

      # An election can cost one loss. On a young series increase() extrapolates two losses
      # to three, so the plain difference must agree, unless the counter was reset.
      # An edge that may be away may also come and go.
      - alert: NatslagLinkFlapping
        expr: |
          (
            increase(nats_replication_link_contact_losses[15m]) >= 3
            and (
              max_over_time(nats_replication_link_contact_losses[15m])
                - min_over_time(nats_replication_link_contact_losses[15m]) >= 3
              or resets(nats_replication_link_contact_losses[15m]) > 0
            )
            unless last_over_time(link:nats_replication_excused:info[16m])
          )
          * on (job, instance, domain, origin_api) group_left (edge) ends:nats_replication_edge:info
        labels:
          severity: warning
        annotations:
          summary: >-
            The link from {{ $labels.origin }}{{ with $labels.origin_api }} in {{ reReplaceAll `^\$JS\.|\.API$` "" . }}{{ end }}
            to {{ $labels.stream }}{{ with $labels.cluster }} at {{ . }}{{ end }}{{ with $labels.domain }} in {{ . }}{{ end }}
            lost contact 3 times or more in 15 minutes.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#flapping'

      # A risk's series ends when it is mended, and never returns to 0.
      - alert: NatslagRisk
        expr: |
          (last_over_time(nats_replication_risk_severity[5m]) == 2)
          * on (job, instance, domain, origin_api) group_left (edge) ends:nats_replication_edge:info
        labels:
          severity: warning
        annotations:
          summary: >-
            The link from {{ $labels.origin }}{{ with $labels.origin_api }} in {{ reReplaceAll `^\$JS\.|\.API$` "" . }}{{ end }}
            to {{ $labels.stream }}{{ with $labels.cluster }} at {{ . }}{{ end }}{{ with $labels.domain }} in {{ . }}{{ end }}
            is at risk: {{ $labels.risk }}.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#risks'

      # An edge that holds only copies has no link to alert on until it has been read once.
      - alert: NatslagDomainUnseen
        expr: |
          last_over_time(nats_replication_domain_severity[5m]) == 1
          and last_over_time(nats_replication_domain_links[5m]) == 0
        for: 15m
        labels:
          severity: warning
          edge: '{{ $labels.domain }}'
        annotations:
          summary: >-
            The domain {{ $labels.domain }} is expected and has never answered, so its copies are not watched.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#domain-unseen'

  - name: natslag-streams
    rules:
      - alert: NatslagCoverage
        expr: last_over_time(nats_replication_coverage_severity[5m]) == 3
        labels:
          severity: critical
        annotations:
          summary: >-
            The stream {{ $labels.stream }}{{ with $labels.cluster }} at {{ . }}{{ end }}{{ with $labels.domain }} in {{ . }}{{ end }}
            lacks a copy that it must have, or has the wrong number of sources.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#coverage'

      - alert: NatslagCoverageUnknown
        expr: last_over_time(nats_replication_coverage_severity[5m]) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            For 15 minutes it has not been known whether the stream {{ $labels.stream }}{{ with $labels.domain }} in {{ . }}{{ end }} has a copy.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#coverage'

      - alert: NatslagSplitBrain
        expr: last_over_time(nats_replication_promotion_severity[5m]) == 3
        labels:
          severity: critical
        annotations:
          summary: >-
            The promoted mirror {{ $labels.stream }}{{ with $labels.cluster }} at {{ . }}{{ end }}{{ with $labels.domain }} in {{ . }}{{ end }}
            and its old origin {{ $labels.origin }} both store messages.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#split-brain'

  - name: natslag-servers
    rules:
      - alert: NatslagGatewayMissing
        expr: last_over_time(nats_replication_gateway_severity[5m]) == 3
        labels:
          severity: critical
        annotations:
          summary: >-
            Server {{ $labels.server }} has no gateway to {{ $labels.gateway }}.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#gateway_down'

      # One server that knows a leader speaks for its site. An election takes seconds.
      - alert: NatslagNoMetaLeader
        expr: max by (job, instance, domain, cluster) (last_over_time(nats_replication_server_meta_leader_known[90s])) == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            The site {{ $labels.cluster }}{{ with $labels.domain }} in {{ . }}{{ end }} has had no meta leader for 2 minutes.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#no-meta-leader'

      # The first sample counts from the server's start, so only a rise is news.
      - alert: NatslagGatewaySlowConsumers
        expr: increase(nats_replication_server_slow_consumers_gateways[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: >-
            Server {{ $labels.server }}{{ with $labels.domain }} in {{ . }}{{ end }} had a slow consumer on a gateway.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#slow-consumers'

      # The look-back is shorter than "for", so that a stopped server's last reading cannot fire it.
      - alert: NatslagAPIInflight
        expr: last_over_time(nats_replication_server_api_inflight[2m]) > 100
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            Server {{ $labels.server }}{{ with $labels.domain }} in {{ . }}{{ end }} has had over 100 JetStream API requests in flight for 5 minutes.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#api-inflight'

      # Ordinary clients cause some errors all the time, such as by looking up a stream before making it.
      - alert: NatslagAPIErrors
        expr: rate(nats_replication_server_api_errors[3m]) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            Server {{ $labels.server }}{{ with $labels.domain }} in {{ . }}{{ end }} has had over 1 JetStream API error a second for 10 minutes.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#api-errors'

  - name: natslag-collector
    rules:
      # A target that is down pages only if the collector is left with links that it cannot prove, or with none.
      - alert: NatslagTargetDown
        expr: |
          last_over_time(nats_replication_target_up[5m]) == 0
          and on (job, instance) (
            last_over_time(nats_replication_gather_links_unknown[5m]) > 0
            or last_over_time(nats_replication_gather_links_critical[5m]) > 0
            or last_over_time(nats_replication_gather_links[5m]) == 0
            or (nats_replication_link_state_code == 8 unless nats_replication_link_severity == 0)
            or max by (job, instance) (last_over_time(nats_replication_target_up[5m])) == 0
          )
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            natslag cannot read {{ $labels.target }}, and links are unproven.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#target-down'

      - alert: NatslagTargetDown
        expr: |
          last_over_time(nats_replication_target_up[5m]) == 0
          unless on (job, instance, target) ALERTS{alertname="NatslagTargetDown", alertstate="firing", severity="critical"}
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            natslag cannot read {{ $labels.target }}.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#target-down'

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
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#view-incomplete'

      # A collector is expected while it is a target of the job "natslag", and for a day after it
      # reported. One that is no target any more, and whose job and host report from another address,
      # has only moved; where neither `up` nor `host` can tell, the other must also be newer. With none
      # expected, absent() stands in. Telegraf serves a dead collector's last gather for one minute, so
      # there this fires after two.
      - alert: NatslagCollectorSilent
        expr: |
          group by (job, instance) (
            up{job="natslag"}
            or (last_over_time(nats_replication_gather_links[1d]) and on (job, instance) up)
            or (last_over_time(nats_replication_gather_links[1d]) unless on (job, host) nats_replication_gather_links)
            or (
              max_over_time(timestamp(nats_replication_gather_links{host=""})[1d:1m]) - 60
                >= on (job) group_left () max by (job) (min_over_time(timestamp(nats_replication_gather_links{host=""})[1d:1m]))
              unless on (job, instance) last_over_time(up[1d])
            )
          ) unless on (job, instance) nats_replication_gather_links
          or absent_over_time(nats_replication_gather_links[1d])
            unless on () up{job="natslag"}
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            No metrics from natslag{{ with $labels.instance }} at {{ . }}{{ end }}: its links are not watched.
          runbook_url: '{{ or $externalLabels.natslag_runbook "file:///usr/share/doc/natslag/runbook.md" }}#collector-silent'
