# An Alertmanager config in which one cut, or one outage of a hub, is one notification, however many links it breaks.
# Merge the route and the inhibit rules into your own, and name your receiver.
route:
  receiver: on-call
  routes:
    - matchers: ['alertname =~ "Natslag.+"']
      receiver: on-call
      # Links and servers of both sites belong to one event.
      group_by: [job, severity]
      # The links of one cut turn critical within a gather or two of each other.
      group_wait: 30s
      group_interval: 5m
      repeat_interval: 4h

# Each rule mutes only what follows from the same fault, and only for the collector that saw it.
inhibit_rules:
  # A critical link speaks for its own edge.
  - source_matchers: ['alertname = "NatslagLinkCritical"', 'edge != ""']
    target_matchers: ['alertname =~ "NatslagLink(Warning|Unknown|Flapping)"']
    equal: [job, instance, edge]

  # One that has no edge speaks for the links that reach its site by the same way.
  - source_matchers: ['alertname = "NatslagLinkCritical"', 'edge = ""']
    target_matchers: ['alertname =~ "NatslagLink(Warning|Unknown|Flapping)"']
    equal: [job, instance, edge, cluster, origin_api]

  # If that way is a gateway, the page has the cause.
  - source_matchers: ['alertname = "NatslagLinkCritical"', 'edge = ""', 'origin_api = ""']
    target_matchers: ['alertname =~ "NatslagGateway(Missing|SlowConsumers)"']
    equal: [job, instance]

  # A cut between clusters hides the far side's servers, and leaves one side with no meta leader.
  - source_matchers: ['alertname = "NatslagGatewayMissing"']
    target_matchers: ['alertname =~ "Natslag(TargetDown|ViewIncomplete)"']
    equal: [job, instance]
  - source_matchers: ['alertname = "NatslagGatewayMissing"']
    target_matchers: ['alertname = "NatslagNoMetaLeader"']
    equal: [job, instance, cluster]

  # A hub that the collector cannot reach leaves everything unknown.
  - source_matchers: ['alertname = "NatslagTargetDown"', 'severity = "critical"']
    target_matchers: ['alertname =~ "Natslag(LinkUnknown|CoverageUnknown|DomainUnseen|ViewIncomplete|TargetDown)"', 'severity = "warning"']
    equal: [job, instance]

  # A hub that has lost its edges speaks for them all, and for their absence from the view.
  - source_matchers: ['alertname = "NatslagFleetDown"']
    target_matchers: ['alertname =~ "Natslag(Link.+|DomainUnseen)"', 'edge != ""']
    equal: [job, instance]
  - source_matchers: ['alertname = "NatslagFleetDown"']
    target_matchers: ['alertname =~ "Natslag(ViewIncomplete|CoverageUnknown)"']
    equal: [job, instance]

receivers:
  - name: on-call
    webhook_configs:
      - url: http://127.0.0.1:9094/
