# An Alertmanager config in which one cut is one notification, however many links it breaks.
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

inhibit_rules:
  # These follow from the same cut, and the page has its cause.
  - source_matchers: ['alertname = "NatslagLinkCritical"']
    target_matchers: ['alertname =~ "Natslag(GatewayMissing|TargetDown|ViewIncomplete|LinkWarning|LinkUnknown|LinkFlapping|GatewaySlowConsumers)"']
    equal: [job, instance]

receivers:
  - name: on-call
    webhook_configs:
      - url: http://127.0.0.1:9094/
