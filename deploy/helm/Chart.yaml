apiVersion: v2
name: natslag
description: Freshness of NATS JetStream mirrors and sources, for Prometheus
type: application
version: 0.1.0
keywords: [nats, jetstream, replication, prometheus]
