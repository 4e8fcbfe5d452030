package faults_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/report"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

func TestHealthyLinksNeverAlarm(t *testing.T) {
	t.Parallel()
	origin := func(s *scene, apply change) { s.primary.Update("ORDERS", apply) }
	for name, test := range map[string]struct {
		// before runs ahead of the first gather, and during between two gathers.
		before, during func(s *scene)
		// between runs ahead of every gather. A starved server really does fall behind, so a busy
		// link is healthy only if the test waits for it.
		between func(s *scene)
		// unproven is true where monitoring data alone may leave the links unverified.
		unproven bool
	}{
		"idle origin":  {before: func(s *scene) { s.primary.Publish(orders, 10); s.both() }},
		"empty origin": {before: func(s *scene) { s.both() }},
		"filter that matches nothing new": {before: func(s *scene) {
			s.primary.Publish(orders, 15)
			s.both(filtered)
			s.primary.Trickle("orders.other", 20, 16)
		}},
		"filter that never matched": {before: func(s *scene) {
			s.both(filtered)
			s.primary.Trickle("orders.other", 20, 16)
		}},
		"transform": {before: func(s *scene) {
			s.both(link(func(l *jetstream.StreamSource) {
				l.SubjectTransforms = []jetstream.SubjectTransformConfig{{Source: "orders.new.*", Destination: "kept.{{wildcard(1)}}"}, {Source: "orders.paid", Destination: "paid"}}
			}))
			s.primary.Publish("orders.new.1", 3)
			s.primary.Publish("orders.paid", 3)
			s.primary.Trickle("orders.other", 20, 16)
		}},
		"purged origin": {
			before: func(s *scene) {
				s.primary.Publish(orders, 10)
				s.both()
				s.dr.WaitMessages("MIRROR", 10)
				s.dr.WaitMessages("SOURCE", 10)
			},
			during: func(s *scene) { require.NoError(s.t, s.primary.Stream("ORDERS").Purge(s.t.Context())) },
		},
		"origin purged before the link was made": {
			before: func(s *scene) {
				s.primary.Publish(orders, 10)
				require.NoError(s.t, s.primary.Stream("ORDERS").Purge(s.t.Context()))
				s.both()
			},
			during: func(s *scene) { s.primary.Publish(orders, 2) },
		},
		"expiring origin": {
			before: func(s *scene) {
				s.both()
				s.primary.Publish(orders, 10)
				s.level("ORDERS", "MIRROR", "SOURCE")
			},
			during: func(s *scene) {
				origin(s, func(c *jetstream.StreamConfig) { c.MaxAge, c.Duplicates = time.Second, 0 })
				s.primary.WaitMessages("ORDERS", 0)
			},
		},
		"origin that turns over between gathers": {
			before: func(s *scene) {
				origin(s, func(c *jetstream.StreamConfig) { c.MaxMsgs = 5 })
				s.both()
			},
			between: func(s *scene) {
				for range 3 {
					s.level("ORDERS", "MIRROR", "SOURCE")
					s.primary.Publish(orders, 4)
				}
			},
		},
		"last message deleted": {unproven: true, before: func(s *scene) {
			s.primary.Publish(orders, 10)
			require.NoError(s.t, s.primary.Stream("ORDERS").DeleteMsg(s.t.Context(), 10))
			s.both()
		}},
		"copied message deleted": {
			before: func(s *scene) {
				s.primary.Publish(orders, 10)
				s.both()
				s.dr.WaitMessages("MIRROR", 10)
				s.dr.WaitMessages("SOURCE", 10)
			},
			during: func(s *scene) {
				require.NoError(s.t, s.primary.Stream("ORDERS").DeleteMsg(s.t.Context(), 10))
				require.NoError(s.t, s.primary.Stream("ORDERS").DeleteMsg(s.t.Context(), 1))
			},
		},
		"KV bucket": {between: func(s *scene) { s.level("KV_prices", "KV_copy") }, before: func(s *scene) {
			s.primary.Do("a bucket", func(ctx context.Context) error {
				_, err := s.primary.JS.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "prices"})
				return err
			})
			s.dr.Do("its mirror", func(ctx context.Context) error {
				_, err := s.dr.JS.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "copy", Mirror: s.Source("prices")})
				return err
			})
			s.primary.Trickle("$KV.prices.hot", 500, 16)
			s.primary.Trickle("$KV.prices.warm", 3, 16)
		}},
		"copy with shorter retention": {
			before: func(s *scene) {
				s.both(func(c *jetstream.StreamConfig) { c.MaxMsgs = 5 })
				s.primary.Trickle(orders, 50, 16)
			},
			between: func(s *scene) { s.level("ORDERS", "MIRROR", "SOURCE") },
		},
		"late start sequence": {before: func(s *scene) {
			s.primary.Publish(orders, 20)
			s.both(link(func(l *jetstream.StreamSource) { l.OptStartSeq = 15 }))
		}},
		"start sequence not yet reached": {before: func(s *scene) {
			s.primary.Publish(orders, 20)
			s.both(link(func(l *jetstream.StreamSource) { l.OptStartSeq = 100 }))
		}},
		"late start time": {
			before: func(s *scene) {
				s.primary.Publish(orders, 20)
				s.both(link(func(l *jetstream.StreamSource) { l.OptStartTime = new(time.Now()) }))
			},
			during: func(s *scene) { s.primary.Publish(orders, 2) },
		},
		"sourcing stream with its own subjects": {before: func(s *scene) {
			s.primary.Publish(orders, 10)
			s.source(func(c *jetstream.StreamConfig) { c.Subjects = []string{"local.>"} })
			s.dr.Trickle("local.x", 50, 16)
		}, during: func(s *scene) { s.primary.Publish(orders, 2) }},
		"source whose last message is a duplicate": {unproven: true, before: func(s *scene) {
			s.source(func(c *jetstream.StreamConfig) { c.Subjects, c.Duplicates = []string{"local.>"}, time.Minute })
			s.primary.Publish(orders, 2)
			s.dr.WaitMessages("SOURCE", 2)
		}, during: func(s *scene) {
			if !testbed.AtLeast(s.t, 14) {
				// A probe cannot tell a dropped duplicate from a lost message.
				return
			}
			for _, publish := range []struct {
				*testbed.Client
				subject string
			}{{s.dr, "local.x"}, {s.primary, orders}} {
				_, err := publish.JS.PublishMsg(s.t.Context(), nats.NewMsg(publish.subject), jetstream.WithMsgID("same"))
				require.NoError(s.t, err)
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := leafScene(t)
			test.before(s)
			quiet := func(w *watch.Watch) *watch.Watch {
				if w.Always(watch.Healthy); test.between != nil {
					w.Between = func() { test.between(s) }
				}
				return w
			}
			w := quiet(s.watch())
			w.For(time.Second)
			if test.during != nil {
				test.during(s)
			}
			w.For(watch.Threshold + 2*time.Second)
			w.Until("", func(v *verdict.Verdict) bool {
				return watch.Fresh(v) || test.unproven && v.State == verdict.Unverified
			})

			if name != "source whose last message is a duplicate" {
				quiet(s.watchAsUsers()).Until("", watch.Fresh)
			}
		})
	}
}

// This one does not run beside the others, which would take the CPU that its servers need.
func TestAThousandMessagesASecond(t *testing.T) {
	s := leafScene(t)
	s.both()
	s.both(filtered, func(c *jetstream.StreamConfig) { c.Name += "-FILTERED" })
	level := func() { s.level("ORDERS", "MIRROR", "SOURCE", "MIRROR-FILTERED", "SOURCE-FILTERED") }
	s.primary.Publish(orders, 1)
	level()
	monitoring, users := s.watch(), s.watchAsUsers()
	for _, w := range []*watch.Watch{monitoring, users} {
		w.Always(watch.Healthy)
	}

	// The publisher never waits, so messages are in flight at every reading.
	s.primary.Trickle(orders, 1000, 64)
	monitoring.Between = func() {
		level()
		users.Assess()
		level()
	}
	monitoring.For(watch.Threshold + 2*time.Second)
	monitoring.UntilAll("both collectors to prove every link", func(a *verdict.Assessment) bool {
		return report.Summarise(a).Fresh == 4 && report.Summarise(users.Last).Fresh == 4
	})
}

// patient allows for the seconds that the server itself takes.
func patient(c *natslag.Collector) {
	c.WarningAfter, c.CriticalAfter = config.Duration(time.Minute), config.Duration(30*time.Second)
}

func TestRoutineElections(t *testing.T) {
	t.Parallel()
	s := clusterScene(t)
	s.both(threeReplicas)
	s.primary.Trickle(orders, 20, 16)
	w := s.watch(patient)
	w.Always(watch.Healthy)
	w.Until("", watch.Fresh)
	for _, stream := range []string{"MIRROR", "SOURCE", "ORDERS"} {
		s.dr.Elect(stream)
		w.For(time.Second)
		w.Until("", watch.Fresh)
		require.Len(t, w.Last.Links, 2)
	}
}

func TestNewLinkToAnOldBacklog(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.PublishSized(orders, 400, 4<<10)
	w := s.watch(patient, func(c *natslag.Collector) {
		c.RPOBudget, c.Overrides = config.Duration(time.Second), []*natslag.Override{{LagCritical: new(int64(10))}}
	})
	w.For(2 * time.Second)
	w.Always(watch.Healthy)

	s.Each(func(p *testbed.Proxy) { p.Throttle(400 << 10) })
	s.both()
	syncing := w.Until("MIRROR", watch.Is(verdict.CatchingUp, verdict.OK))
	require.Equal(t, verdict.InitialSync, syncing.Cause, strconv.Quote(w.String()))
	require.Greater(t, syncing.RPO.Value, 2*time.Second)
	w.Until("", watch.Fresh)
}
