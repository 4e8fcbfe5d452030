# Run with: promtool test rules alerts_test.yml
# Samples are one minute apart. "stale" is a failed scrape, or a series that Telegraf has expired.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: each severity has its own alert, and 0 has none
    interval: 1m
    input_series:
      - series: 'nats_replication_link_severity{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS"}'
        values: 0 1 2 3 0
    alert_rule_test:
      - {alertname: NatslagLinkCritical, eval_time: 0m, exp_alerts: []}
      - {alertname: NatslagLinkWarning, eval_time: 1m, exp_alerts: []}
      - alertname: NatslagLinkWarning
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, job: natslag, instance: a, cluster: dr, account: "$G", stream: COPY, kind: mirror, origin: ORDERS}
            exp_annotations:
              summary: 'The link from ORDERS to COPY at dr has a warning.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#link-alerts'
              description: 'A mirror in account $G. Run "natslag report" for the evidence.'
      - {alertname: NatslagLinkCritical, eval_time: 2m, exp_alerts: []}
      - alertname: NatslagLinkCritical
        eval_time: 3m
        exp_alerts: &critical
          - exp_labels: {severity: critical, job: natslag, instance: a, cluster: dr, account: "$G", stream: COPY, kind: mirror, origin: ORDERS}
            exp_annotations:
              summary: 'The link from ORDERS to COPY at dr is critical.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#link-alerts'
              description: 'A mirror in account $G. Run "natslag report" for the evidence.'
      - {alertname: NatslagLinkWarning, eval_time: 3m, exp_alerts: []}
      - {alertname: NatslagLinkCritical, eval_time: 4m, exp_alerts: []}

  - name: the description has the current cause of this link alone
    interval: 1m
    input_series:
      - series: 'nats_replication_link_severity{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS",filter="orders.>"}'
        values: 3x2
      - series: 'nats_replication_problem_since_seconds{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS",filter="orders.>",state="stalled",cause="unknown"}'
        values: 20x2
      - series: 'nats_replication_problem_since_seconds{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS",filter="orders.>",state="disconnected",cause="gateway_down"}'
        values: 40+60x2
      - series: 'nats_replication_problem_since_seconds{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS",state="diverged",cause="origin_recreated"}'
        values: 900x2
    alert_rule_test:
      - alertname: NatslagLinkCritical
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, job: natslag, instance: a, cluster: dr, account: "$G", stream: COPY, kind: mirror, origin: ORDERS, filter: "orders.>"}
            exp_annotations:
              summary: 'The link from ORDERS to COPY at dr is critical.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#link-alerts'
              description: 'A mirror in account $G, with filter orders.>. State disconnected, cause gateway_down. Run "natslag report" for the evidence.'

  - name: one collector's ok does not hide another's critical
    interval: 1m
    input_series:
      - series: 'nats_replication_link_severity{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS"}'
        values: 3x2
      - series: 'nats_replication_link_severity{job="natslag",instance="b",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS"}'
        values: 0x2
    alert_rule_test:
      - {alertname: NatslagLinkCritical, eval_time: 1m, exp_alerts: *critical}

  - name: a collector dies while Telegraf lives, and is reported before its alerts end
    interval: 1m
    input_series:
      - series: 'nats_replication_link_severity{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS"}'
        values: 3 3 stale
      - series: 'nats_replication_gather_links{job="natslag",instance="a"}'
        values: 1 1 stale
      - series: 'up{job="natslag",instance="a"}'
        values: 1x10
    alert_rule_test:
      - {alertname: NatslagCollectorSilent, eval_time: 2m, exp_alerts: []}
      - alertname: NatslagCollectorSilent
        eval_time: 3m
        exp_alerts: &silent
          - exp_labels: {severity: critical, job: natslag, instance: a}
            exp_annotations:
              summary: 'No metrics from natslag at a: its links are not watched.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#collector-silent'
      - {alertname: NatslagLinkCritical, eval_time: 4m, exp_alerts: *critical}
      - {alertname: NatslagLinkCritical, eval_time: 7m, exp_alerts: []}
      - {alertname: NatslagCollectorSilent, eval_time: 10m, exp_alerts: *silent}

  - name: unknown fires after 15 minutes, across a failed scrape
    interval: 1m
    input_series:
      - series: 'nats_replication_link_severity{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS"}'
        values: 1x6 stale 1x8 0
    alert_rule_test:
      - {alertname: NatslagLinkUnknown, eval_time: 14m, exp_alerts: []}
      - alertname: NatslagLinkUnknown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: natslag, instance: a, cluster: dr, account: "$G", stream: COPY, kind: mirror, origin: ORDERS}
            exp_annotations:
              summary: 'The link from ORDERS to COPY at dr has been unknown for 15 minutes.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#link-alerts'
              description: 'A mirror in account $G. Run "natslag report" for the evidence.'
      - {alertname: NatslagLinkUnknown, eval_time: 17m, exp_alerts: []}

  - name: one proof restarts the 15 minutes
    interval: 1m
    input_series:
      - series: 'nats_replication_link_severity{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS"}'
        values: 1x9 0 1x9
    alert_rule_test:
      - {alertname: NatslagLinkUnknown, eval_time: 20m, exp_alerts: []}

  - name: skipped fires for ten minutes after a rise
    interval: 1m
    input_series:
      - series: 'nats_replication_link_skipped{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS"}'
        values: 0x4 7x15
    alert_rule_test:
      - {alertname: NatslagMessagesSkipped, eval_time: 4m, exp_alerts: []}
      - alertname: NatslagMessagesSkipped
        eval_time: 5m
        exp_alerts: &skipped
          - exp_labels: {severity: warning, job: natslag, instance: a, cluster: dr, account: "$G", stream: COPY, kind: mirror, origin: ORDERS}
            exp_annotations:
              summary: 'Messages left ORDERS before they were copied to COPY at dr.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#messages_skipped'
      - {alertname: NatslagMessagesSkipped, eval_time: 13m, exp_alerts: *skipped}
      - {alertname: NatslagMessagesSkipped, eval_time: 16m, exp_alerts: []}

  - name: a loss before the first scrape fires, and only once
    interval: 1m
    input_series:
      - series: 'nats_replication_link_skipped{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS"}'
        values: 7x20
      - series: 'nats_replication_link_severity{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS"}'
        values: 2x20
    alert_rule_test:
      - {alertname: NatslagMessagesSkipped, eval_time: 0m, exp_alerts: *skipped}
      - {alertname: NatslagMessagesSkipped, eval_time: 11m, exp_alerts: []}

  - name: an old loss on a link that is well is not news
    interval: 1m
    input_series:
      - series: 'nats_replication_link_skipped{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS"}'
        values: 7x5
      - series: 'nats_replication_link_severity{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS"}'
        values: 0x5
    alert_rule_test:
      - {alertname: NatslagMessagesSkipped, eval_time: 1m, exp_alerts: []}

  - name: a collector's restart is no loss, but a loss after it is
    interval: 1m
    input_series:
      - series: 'nats_replication_link_skipped{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS"}'
        values: 7x4 0x4 2x2
    alert_rule_test:
      - {alertname: NatslagMessagesSkipped, eval_time: 9m, exp_alerts: []}
      - {alertname: NatslagMessagesSkipped, eval_time: 10m, exp_alerts: *skipped}

  - name: three losses of contact are flapping, and two are not
    interval: 1m
    input_series:
      - series: 'nats_replication_link_contact_losses{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS"}'
        values: 40x19 41 41 42 42 43x20
    alert_rule_test:
      - {alertname: NatslagLinkFlapping, eval_time: 23m, exp_alerts: []}
      - alertname: NatslagLinkFlapping
        eval_time: 24m
        exp_alerts: &flapping
          - exp_labels: {severity: warning, job: natslag, instance: a, cluster: dr, account: "$G", stream: COPY, kind: mirror, origin: ORDERS}
            exp_annotations:
              summary: 'The link from ORDERS to COPY at dr lost contact 3 times or more in 15 minutes.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#flapping'
      - {alertname: NatslagLinkFlapping, eval_time: 40m, exp_alerts: []}

  - name: two losses on a young series are not extrapolated to three
    interval: 1m
    input_series:
      - series: 'nats_replication_link_contact_losses{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS"}'
        values: 0 2 2
    alert_rule_test:
      - {alertname: NatslagLinkFlapping, eval_time: 1m, exp_alerts: []}
      - {alertname: NatslagLinkFlapping, eval_time: 2m, exp_alerts: []}

  - name: losses add up across a collector's restart
    interval: 1m
    input_series:
      - series: 'nats_replication_link_contact_losses{job="natslag",instance="a",cluster="dr",account="$G",stream="COPY",kind="mirror",origin="ORDERS"}'
        values: 0x15 1 2 0 0 1
    alert_rule_test:
      - {alertname: NatslagLinkFlapping, eval_time: 19m, exp_alerts: []}
      - {alertname: NatslagLinkFlapping, eval_time: 20m, exp_alerts: *flapping}

  - name: a gateway is missing when natslag says so, not while it reconnects
    interval: 1m
    input_series:
      - series: 'nats_replication_gateway_severity{job="natslag",instance="a",server="dr-1",gateway="primary"}'
        values: 0 1 3 stale 0
    alert_rule_test:
      - {alertname: NatslagGatewayMissing, eval_time: 1m, exp_alerts: []}
      - alertname: NatslagGatewayMissing
        eval_time: 2m
        exp_alerts: &gateway
          - exp_labels: {severity: critical, job: natslag, instance: a, server: dr-1, gateway: primary}
            exp_annotations:
              summary: 'Server dr-1 has no gateway to primary.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#gateway_down'
      - {alertname: NatslagGatewayMissing, eval_time: 3m, exp_alerts: *gateway}
      - {alertname: NatslagGatewayMissing, eval_time: 4m, exp_alerts: []}

  - name: only a rise of slow consumers fires, not an old count or a server's restart
    interval: 1m
    input_series:
      - series: 'nats_replication_server_slow_consumers_gateways{job="natslag",instance="a",server="dr-1"}'
        values: 9x4 0x4 1x15
    alert_rule_test:
      - {alertname: NatslagGatewaySlowConsumers, eval_time: 4m, exp_alerts: []}
      - {alertname: NatslagGatewaySlowConsumers, eval_time: 9m, exp_alerts: []}
      - alertname: NatslagGatewaySlowConsumers
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: natslag, instance: a, server: dr-1}
            exp_annotations:
              summary: 'Server dr-1 had a slow consumer on a gateway.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#slow-consumers'
      - {alertname: NatslagGatewaySlowConsumers, eval_time: 21m, exp_alerts: []}

  - name: inflight must stay above 100 for five minutes
    interval: 1m
    input_series:
      - series: 'nats_replication_server_api_inflight{job="natslag",instance="a",server="dr-1"}'
        values: 100x9 101x5 0
    alert_rule_test:
      - {alertname: NatslagAPIInflight, eval_time: 9m, exp_alerts: []}
      - {alertname: NatslagAPIInflight, eval_time: 14m, exp_alerts: []}
      - alertname: NatslagAPIInflight
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: natslag, instance: a, server: dr-1}
            exp_annotations:
              summary: 'Server dr-1 has had over 100 JetStream API requests in flight for 5 minutes.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#api-inflight'
      - {alertname: NatslagAPIInflight, eval_time: 16m, exp_alerts: []}

  - name: a stopped server's last inflight does not fire
    interval: 1m
    input_series:
      - series: 'nats_replication_server_api_inflight{job="natslag",instance="a",server="dr-1"}'
        values: 900 900 stale
    alert_rule_test:
      - {alertname: NatslagAPIInflight, eval_time: 5m, exp_alerts: []}
      - {alertname: NatslagAPIInflight, eval_time: 6m, exp_alerts: []}

  - name: two API errors a second fire after ten minutes
    interval: 1m
    input_series:
      - series: 'nats_replication_server_api_errors{job="natslag",instance="a",server="dr-1"}'
        values: 5000+120x20
    alert_rule_test:
      - {alertname: NatslagAPIErrors, eval_time: 10m, exp_alerts: []}
      - alertname: NatslagAPIErrors
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning, job: natslag, instance: a, server: dr-1}
            exp_annotations:
              summary: 'Server dr-1 has had over 1 JetStream API error a second for 10 minutes.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#api-errors'

  - name: ordinary API errors and one burst stay quiet
    interval: 1m
    input_series:
      - series: 'nats_replication_server_api_errors{job="natslag",instance="a",server="dr-1"}'
        values: 0+30x14 90000+30x15
    alert_rule_test:
      - {alertname: NatslagAPIErrors, eval_time: 14m, exp_alerts: []}
      - {alertname: NatslagAPIErrors, eval_time: 17m, exp_alerts: []}
      - {alertname: NatslagAPIErrors, eval_time: 25m, exp_alerts: []}

  - name: a target that stays down has one alert, and a blip has none
    interval: 1m
    input_series:
      - series: 'nats_replication_target_up{job="natslag",instance="a",target="http://dr-1:8222"}'
        values: 1 0 1 0x10 1
      - series: 'nats_replication_target_complete{job="natslag",instance="a",target="http://dr-1:8222"}'
        values: 1 0 1 0x10 1
    alert_rule_test:
      - {alertname: NatslagTargetDown, eval_time: 1m, exp_alerts: []}
      - {alertname: NatslagTargetDown, eval_time: 3m, exp_alerts: []}
      - alertname: NatslagTargetDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: natslag, instance: a, target: "http://dr-1:8222"}
            exp_annotations:
              summary: 'natslag cannot read http://dr-1:8222, and links are unproven.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#target-down'
      - {alertname: NatslagViewIncomplete, eval_time: 12m, exp_alerts: []}
      - {alertname: NatslagTargetDown, eval_time: 14m, exp_alerts: []}

  - name: a view is incomplete after five minutes
    interval: 1m
    input_series:
      - series: 'nats_replication_target_up{job="natslag",instance="a",target="http://dr-1:8222"}'
        values: 1x7
      - series: 'nats_replication_target_complete{job="natslag",instance="a",target="http://dr-1:8222"}'
        values: 1 0x5 1
    alert_rule_test:
      - {alertname: NatslagViewIncomplete, eval_time: 5m, exp_alerts: []}
      - alertname: NatslagViewIncomplete
        eval_time: 6m
        exp_alerts: &incomplete
          - exp_labels: {severity: warning, job: natslag, instance: a, target: "http://dr-1:8222"}
            exp_annotations:
              summary: 'natslag sees only part of http://dr-1:8222.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#view-incomplete'
      - {alertname: NatslagViewIncomplete, eval_time: 7m, exp_alerts: []}

  - name: a target that comes and goes is incomplete
    interval: 1m
    input_series:
      - series: 'nats_replication_target_up{job="natslag",instance="a",target="http://dr-1:8222"}'
        values: 1 0 1 0 1 0 1
      - series: 'nats_replication_target_complete{job="natslag",instance="a",target="http://dr-1:8222"}'
        values: 0x6
    alert_rule_test:
      - {alertname: NatslagTargetDown, eval_time: 5m, exp_alerts: []}
      - {alertname: NatslagViewIncomplete, eval_time: 5m, exp_alerts: *incomplete}

  - name: one silent collector among several is named, in any job
    interval: 1m
    input_series:
      - series: 'nats_replication_gather_links{job="telegraf",instance="a"}'
        values: 1 1 stale
      - series: 'nats_replication_gather_links{job="telegraf",instance="b"}'
        values: 1x120
    alert_rule_test:
      - {alertname: NatslagCollectorSilent, eval_time: 1m, exp_alerts: []}
      - alertname: NatslagCollectorSilent
        eval_time: 3m
        exp_alerts: &other-job
          - exp_labels: {severity: critical, job: telegraf, instance: a}
            exp_annotations:
              summary: 'No metrics from natslag at a: its links are not watched.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#collector-silent'
      - {alertname: NatslagCollectorSilent, eval_time: 2h, exp_alerts: *other-job}

  - name: a collector that never started is named
    interval: 1m
    input_series:
      - series: 'up{job="natslag",instance="a"}'
        values: 1x3
      - series: 'up{job="natslag",instance="b"}'
        values: 1x3
      - series: 'nats_replication_gather_links{job="natslag",instance="b"}'
        values: 1x3
    alert_rule_test:
      - {alertname: NatslagCollectorSilent, eval_time: 2m, exp_alerts: *silent}

  - name: no collector at all fires
    interval: 1m
    input_series:
      - series: 'up{job="telegraf",instance="a"}'
        values: 1x3
    alert_rule_test:
      - alertname: NatslagCollectorSilent
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: 'No metrics from natslag: its links are not watched.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#collector-silent'

  - name: one failed scrape, no links and a Telegraf without natslag are not silence
    interval: 1m
    input_series:
      - series: 'nats_replication_gather_links{job="natslag",instance="a"}'
        values: 0 stale 0 0
      - series: 'up{job="natslag",instance="a"}'
        values: 1 0 1 1
      - series: 'up{job="telegraf",instance="b"}'
        values: 1x3
    alert_rule_test:
      - {alertname: NatslagCollectorSilent, eval_time: 1m, exp_alerts: []}
      - {alertname: NatslagCollectorSilent, eval_time: 3m, exp_alerts: []}

  - name: NatslagCoverage follows its verdict
    interval: 1m
    input_series:
      - series: 'nats_replication_coverage_severity{cluster="east",stream="ORDERS"}'
        values: 0 3
    alert_rule_test:
      - {alertname: NatslagCoverage, eval_time: 0m, exp_alerts: []}
      - alertname: NatslagCoverage
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: east, stream: ORDERS}
            exp_annotations:
              summary: 'The stream ORDERS at east lacks a copy that it must have, or has the wrong number of sources.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#coverage'

  - name: NatslagCoverageUnknown follows its verdict
    interval: 1m
    input_series:
      - series: 'nats_replication_coverage_severity{stream="ORDERS"}'
        values: 1x16
    alert_rule_test:
      - {alertname: NatslagCoverageUnknown, eval_time: 14m, exp_alerts: []}
      - alertname: NatslagCoverageUnknown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, stream: ORDERS}
            exp_annotations:
              summary: 'For 15 minutes it has not been known whether the stream ORDERS has a copy.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#coverage'

  - name: NatslagSplitBrain follows its verdict
    interval: 1m
    input_series:
      - series: 'nats_replication_promotion_severity{cluster="dr",stream="COPY",origin="ORDERS"}'
        values: 0 3
    alert_rule_test:
      - {alertname: NatslagSplitBrain, eval_time: 0m, exp_alerts: []}
      - alertname: NatslagSplitBrain
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: dr, stream: COPY, origin: ORDERS}
            exp_annotations:
              summary: 'The promoted mirror COPY at dr and its old origin ORDERS both store messages.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#split-brain'

  - name: a target that is down pages only while links are unproven
    interval: 1m
    input_series:
      - {series: 'nats_replication_target_up{target="a"}', values: 0x9}
      - {series: 'nats_replication_target_up{target="b"}', values: 1x9}
      - {series: nats_replication_gather_links, values: 4x9}
      - {series: nats_replication_gather_links_unknown, values: 0 0 0 0 2x5}
    promql_expr_test:
      - expr: count by (severity) (ALERTS{alertname="NatslagTargetDown", alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{severity="warning"}', value: 1}]
      - expr: count by (severity) (ALERTS{alertname="NatslagTargetDown", alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{severity="critical"}', value: 1}]

  - name: a collector that returns at a new address is not silent
    interval: 1m
    input_series:
      - {series: 'nats_replication_gather_links{job="telegraf",instance="a",host="one"}', values: 1x9 stale}
      - {series: 'nats_replication_gather_links{job="telegraf",instance="b",host="one"}', values: _x5 1x60}
      - {series: 'nats_replication_gather_links{job="natslag",instance="a"}', values: 1x9 stale}
      - {series: 'up{job="natslag",instance="a"}', values: 1x9 stale}
      - {series: 'nats_replication_gather_links{job="natslag",instance="b"}', values: _x5 1x60}
      - {series: 'up{job="natslag",instance="b"}', values: _x5 1x60}
      - {series: 'nats_replication_gather_links{job="pushed",instance="a"}', values: 1x9 stale}
      - {series: 'nats_replication_gather_links{job="pushed",instance="b"}', values: _x10 1x55}
    alert_rule_test:
      - {alertname: NatslagCollectorSilent, eval_time: 1h, exp_alerts: []}

  - name: a page has the cause that is current, the figures that are known, and the user's runbook
    interval: 1m
    external_labels: {natslag_runbook: "https://wiki.example/natslag"}
    input_series:
      - {series: 'nats_replication_link_severity{cluster="dr",account="A",stream="COPY",kind="mirror",origin="O"}', values: 2 2 3}
      - {series: 'nats_replication_link_rpo_seconds{cluster="dr",account="A",stream="COPY",kind="mirror",origin="O"}', values: 0 0 42}
      - {series: 'nats_replication_link_behind{cluster="dr",account="A",stream="COPY",kind="mirror",origin="O"}', values: 0 0 4380000}
      - {series: 'nats_replication_link_headroom_seconds{cluster="dr",account="A",stream="COPY",kind="mirror",origin="O"}', values: 63 63 21}
      - {series: 'nats_replication_problem_since_seconds{cluster="dr",account="A",stream="COPY",kind="mirror",origin="O",state="fresh",cause="messages_skipped"}', values: 300 360 380}
      - {series: 'nats_replication_problem_severity{cluster="dr",account="A",stream="COPY",kind="mirror",origin="O",state="fresh",cause="messages_skipped"}', values: 2x2}
      - {series: 'nats_replication_problem_since_seconds{cluster="dr",account="A",stream="COPY",kind="mirror",origin="O",state="disconnected",cause="leaf_down"}', values: _ _ 40}
      - {series: 'nats_replication_problem_severity{cluster="dr",account="A",stream="COPY",kind="mirror",origin="O",state="disconnected",cause="leaf_down"}', values: _ _ 3}
    alert_rule_test:
      - alertname: NatslagLinkCritical
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: dr, account: A, stream: COPY, kind: mirror, origin: O}
            exp_annotations:
              summary: 'The link from O to COPY at dr is critical.'
              runbook_url: 'https://wiki.example/natslag#link-alerts'
              description: 'A mirror in account A. State disconnected, cause leaf_down. RPO 42s. Behind by 4380000. Headroom 21s. Run "natslag report" for the evidence.'

  - name: a risk has a warning until its series ends
    interval: 1m
    input_series:
      - {series: 'nats_replication_risk_severity{cluster="dr",stream="COPY",origin="ORDERS",risk="storage_low"}', values: _ 2 2 stale}
    alert_rule_test:
      - {alertname: NatslagRisk, eval_time: 0m, exp_alerts: []}
      - alertname: NatslagRisk
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: dr, stream: COPY, origin: ORDERS, risk: storage_low}
            exp_annotations:
              summary: 'The link from ORDERS to COPY at dr is at risk: storage_low.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#risks'
      - {alertname: NatslagRisk, eval_time: 8m, exp_alerts: []}

  - name: a site has no meta leader when none of its servers knows one, but not for an election or a shutdown
    interval: 1m
    input_series:
      - {series: 'nats_replication_server_meta_leader_known{cluster="dr",server="dr-1"}', values: 1 0 1 0x6}
      - {series: 'nats_replication_server_meta_leader_known{cluster="dr",server="dr-2"}', values: 1 0 1x3 0x3}
      - {series: 'nats_replication_server_meta_leader_known{cluster="shop",server="shop-1"}', values: 1 1 0 stale}
    alert_rule_test:
      - {alertname: NatslagNoMetaLeader, eval_time: 4m, exp_alerts: []}
      - {alertname: NatslagNoMetaLeader, eval_time: 7m, exp_alerts: []}
      - alertname: NatslagNoMetaLeader
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: dr}
            exp_annotations:
              summary: 'The site dr has had no meta leader for 2 minutes.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#no-meta-leader'

  - name: an alert names its edge, at whichever end that is
    interval: 1m
    input_series:
      - {series: 'nats_replication_domain_links{domain="hub"}', values: 9x2}
      - {series: 'nats_replication_domain_links{domain="shop1"}', values: 3x2}
      - {series: 'nats_replication_domain_links{domain="shop1",instance="another collector"}', values: 99x2}
      - {series: 'nats_replication_link_severity{domain="hub",cluster="core",account="A",kind="source",stream="UP",origin="EVENTS",origin_api="$JS.shop1.API"}', values: 3x2}
      - {series: 'nats_replication_link_severity{domain="shop1",stream="DOWN",origin_api="$JS.hub.API"}', values: 2x2}
      - {series: 'nats_replication_link_severity{domain="shop1",stream="INSIDE_THE_EDGE"}', values: 2x2}
      - {series: 'nats_replication_link_severity{domain="hub",stream="INSIDE_THE_HUB"}', values: 2x2}
      - {series: 'nats_replication_link_severity{domain="hub",stream="IMPORTED",origin_api="JS.other.API"}', values: 2x2}
      - {series: 'nats_replication_link_severity{stream="HUB_WITH_NO_DOMAIN",origin_api="$JS.shop1.API"}', values: 2x2}
    promql_expr_test:
      - expr: count by (stream, edge) (ALERTS{stream!=""})
        eval_time: 1m
        exp_samples:
          - {labels: '{stream="UP",edge="shop1"}', value: 1}
          - {labels: '{stream="DOWN",edge="shop1"}', value: 1}
          - {labels: '{stream="INSIDE_THE_EDGE",edge="shop1"}', value: 1}
          - {labels: '{stream="INSIDE_THE_HUB"}', value: 1}
          - {labels: '{stream="IMPORTED"}', value: 1}
          - {labels: '{stream="HUB_WITH_NO_DOMAIN",edge="shop1"}', value: 1}
    alert_rule_test:
      - alertname: NatslagLinkCritical
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, edge: shop1, domain: hub, cluster: core, account: A, kind: source, stream: UP, origin: EVENTS, origin_api: $JS.shop1.API}
            exp_annotations:
              summary: 'The link from EVENTS in shop1 to UP at core in hub is critical.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#link-alerts'
              description: 'A source in account A. Run "natslag report" for the evidence.'

  - name: an edge that may be away comes and goes, and one that may not is flapping
    interval: 1m
    input_series:
      - {series: 'nats_replication_link_contact_losses{stream="MAY"}', values: 0x15 1 1 2 2 3x20}
      - {series: 'nats_replication_link_state_code{stream="MAY"}', values: 0x15 4 0 4 0 4 0x19}
      - {series: 'nats_replication_link_severity{stream="MAY"}', values: 0x40}
      - {series: 'nats_replication_link_contact_losses{stream="MAY_NOT"}', values: 0x15 1 1 2 2 3x20}
      - {series: 'nats_replication_link_state_code{stream="MAY_NOT"}', values: 0x15 4 0 4 0 4 0x19}
      - {series: 'nats_replication_link_severity{stream="MAY_NOT"}', values: 0x15 1 0 1 0 1 0x19}
    promql_expr_test:
      - expr: group by (stream) (last_over_time(ALERTS{alertname="NatslagLinkFlapping"}[40m]))
        eval_time: 40m
        exp_samples: [{labels: '{stream="MAY_NOT"}', value: 1}]

  - name: a sleeping edge's copy does not make a page of one hub server that is down
    interval: 1m
    input_series:
      - {series: 'nats_replication_target_up{target="a"}', values: 0x9}
      - {series: 'nats_replication_target_up{target="b"}', values: 1x9}
      - {series: nats_replication_gather_links, values: 4x9}
      - {series: 'nats_replication_link_state_code{stream="CONFIG"}', values: 8x9}
      - {series: 'nats_replication_link_severity{stream="CONFIG"}', values: 0x9}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS)
        eval_time: 3m
        exp_samples: [{labels: '{alertname="NatslagTargetDown",severity="warning"}', value: 1}]

  - name: edges that go together are an outage once they are critical, and for a while after their return
    interval: 1m
    input_series:
      - {series: 'nats_replication_domain_up{domain="hub"}', values: 1x20}
      - {series: 'nats_replication_domain_offline_seconds{domain="hub"}', values: 0x20}
      - {series: 'nats_replication_domain_severity{domain="hub"}', values: &severity 0x4 3x4 0x10}
      - {series: 'nats_replication_domain_up{domain="a"}', values: &up 1 0x7 1x11}
      - {series: 'nats_replication_domain_up{domain="b"}', values: *up}
      - {series: 'nats_replication_domain_up{domain="c"}', values: *up}
      - {series: 'nats_replication_domain_offline_seconds{domain="a"}', values: &offline 0+60x8 0x11}
      - {series: 'nats_replication_domain_offline_seconds{domain="b"}', values: *offline}
      - {series: 'nats_replication_domain_offline_seconds{domain="c"}', values: *offline}
      - {series: 'nats_replication_domain_severity{domain="a"}', values: *severity}
      - {series: 'nats_replication_domain_severity{domain="b"}', values: *severity}
      - {series: 'nats_replication_domain_severity{domain="c"}', values: *severity}
    alert_rule_test:
      - {alertname: NatslagFleetDown, eval_time: 4m, exp_alerts: []}
      - alertname: NatslagFleetDown
        eval_time: 5m
        exp_alerts: &outage
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: 'The hub has no edge left: 3 went away together and are critical.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#fleet-down'
      - {alertname: NatslagFleetDown, eval_time: 12m, exp_alerts: *outage}
      - {alertname: NatslagFleetDown, eval_time: 14m, exp_alerts: []}

  - name: three lost edges are no outage while another is up, nor when that one goes to sleep
    interval: 1m
    input_series:
      - {series: 'nats_replication_domain_up{domain="hub"}', values: 1x9}
      - {series: 'nats_replication_domain_up{domain="sleeper"}', values: 1x4 0x4}
      - {series: 'nats_replication_domain_offline_seconds{domain="sleeper"}', values: 0x4 0+60x4}
      - {series: 'nats_replication_domain_severity{domain="sleeper"}', values: 0x9}
      - {series: 'nats_replication_domain_up{domain="a"}', values: 0x9}
      - {series: 'nats_replication_domain_up{domain="b"}', values: 0x9}
      - {series: 'nats_replication_domain_up{domain="c"}', values: 0x9}
      - {series: 'nats_replication_domain_offline_seconds{domain="a"}', values: 30+60x9}
      - {series: 'nats_replication_domain_offline_seconds{domain="b"}', values: 30+60x9}
      - {series: 'nats_replication_domain_offline_seconds{domain="c"}', values: 30+60x9}
      - {series: 'nats_replication_domain_severity{domain="a"}', values: 3x9}
      - {series: 'nats_replication_domain_severity{domain="b"}', values: 3x9}
      - {series: 'nats_replication_domain_severity{domain="c"}', values: 3x9}
    alert_rule_test:
      - {alertname: NatslagFleetDown, eval_time: 4m, exp_alerts: []}
      - {alertname: NatslagFleetDown, eval_time: 8m, exp_alerts: []}

  - name: a domain that was never seen has an alert, unless its links have one
    interval: 1m
    input_series:
      - {series: 'nats_replication_domain_severity{domain="shop1"}', values: 1x16}
      - {series: 'nats_replication_domain_links{domain="shop1"}', values: 0x16}
      - {series: 'nats_replication_domain_severity{domain="shop2"}', values: 1x16}
      - {series: 'nats_replication_domain_links{domain="shop2"}', values: 1x16}
    alert_rule_test:
      - {alertname: NatslagDomainUnseen, eval_time: 14m, exp_alerts: []}
      - alertname: NatslagDomainUnseen
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, domain: shop1, edge: shop1}
            exp_annotations:
              summary: 'The domain shop1 is expected and has never answered, so its copies are not watched.'
              runbook_url: 'file:///usr/share/doc/natslag/runbook.md#domain-unseen'
