package upgrade_test

import "slices"

// corrections are the results of the release that were wrong. Each path is under ready.findings.
var corrections = []struct {
	why           string
	scenes, paths []string
}{
	{
		"a source cannot take its origin's place, and the release passed it",
		[]string{"leaf/cut", "leaf/lost"}, []string{"CLICKS/cannot_promote", "EVENTS/cannot_promote"},
	},
	{
		"nor can these",
		[]string{"gateways/cut", "gateways/lost"}, []string{"ORDERS-APAC/cannot_promote", "ORDERS-EU/cannot_promote", "ORDERS-US/cannot_promote"},
	},
	{
		"the release did not say that the origin keeps its subjects in one JetStream",
		[]string{"gateways/cut", "gateways/lost"}, []string{"ORDERS/origin_holds_subjects"},
	},
	{
		"these mirrors have no duplicate window. Once the origin is lost, version 1 has no whole config to compare, which is unknown",
		[]string{"leaf/cut", "leaf/lost"},
		[]string{"AUDIT/settings_differ", "JOBS/settings_differ", "NEWS/settings_differ", "ORDERS/settings_differ", "PRICES/settings_differ", "TICKS/settings_differ"},
	},
	{"this one is in a cluster, where it can have none", []string{"gateways/cut"}, []string{"ORDERS/ids_not_copied"}},
	{"and version 1 lacks its origin's whole config too", []string{"gateways/lost"}, []string{"ORDERS/settings_differ"}},
	{
		"this mirror also lacks its origin's TTLs, rollups and limit for each subject",
		[]string{"leaf/cut"}, []string{"PRICES/settings_differ+", "PRICES/settings_differ++", "PRICES/settings_differ+++"},
	},
	{
		"a limits mirror is the right copy of an interest stream: an interest one stores nothing",
		[]string{"leaf/cut", "leaf/lost"}, []string{"NEWS/retention_differs"},
	},
	{
		"the fault of this work queue's copy is its retention, and resume points do not mend that",
		[]string{"leaf/cut", "leaf/lost"}, []string{"JOBS/retention_differs.detail", "JOBS/retention_differs.next"},
	},
	{
		"the advice is now the plan",
		[]string{"leaf/cut", "leaf/lost"}, []string{"ORDERS/consumer_missing.next", "ORDERS/consumer_missing+.next"},
	},
	{
		"version 1 has no consumer's config, so what the consumer needs is unknown",
		[]string{"leaf/lost"}, []string{"ORDERS/consumer_missing.severity", "ORDERS/consumer_missing+.severity"},
	},
}

func correctedIn(scene string) (paths []string) {
	for _, correction := range corrections {
		for _, path := range correction.paths {
			if slices.Contains(correction.scenes, scene) {
				paths = append(paths, "ready.findings."+path)
			}
		}
	}
	return paths
}
