package testbed

import "github.com/nats-io/nats.go/jetstream"

// Regions are the origins of ALL-ORDERS.
var Regions = []string{"ORDERS-US", "ORDERS-EU", "ORDERS-APAC"}

// AddOrders makes the streams of the README: ORDERS mirrored as ORDERS-ARCHIVE, and ALL-ORDERS
// sourcing the regions. It returns once each origin's ten messages are copied.
func (e *Estate) AddOrders(t T) (primary, dr *Client) {
	t.Helper()
	primary, dr = e.Primary.Connect(t), e.DR.Connect(t)
	var sources []*jetstream.StreamSource
	for _, name := range append([]string{"ORDERS"}, Regions...) {
		primary.Origin(name)
		primary.Publish(Subject(name, "new"), 10)
		sources = append(sources, e.Source(name))
	}
	dr.Create(jetstream.StreamConfig{Name: "ORDERS-ARCHIVE", Mirror: sources[0]})
	dr.Create(jetstream.StreamConfig{Name: "ALL-ORDERS", Sources: sources[1:]})
	dr.WaitMessages("ORDERS-ARCHIVE", 10)
	dr.WaitMessages("ALL-ORDERS", 30)
	return primary, dr
}
