package read

import "time"

// The wire types name only what the collector uses, so that new server fields and enum values
// cannot break decoding.

type wireVarz struct {
	ID      string    `json:"server_id"`
	Name    string    `json:"server_name"`
	Version string    `json:"version"`
	Host    string    `json:"host"`
	Port    int       `json:"port"`
	Start   time.Time `json:"start"`
	Now     time.Time `json:"now"`
	// ConfigLoaded changes at a reload.
	ConfigLoaded time.Time `json:"config_load_time"`

	MaxPayload    int64    `json:"max_payload"`
	Cores         int      `json:"cores"`
	CPU           *float64 `json:"cpu"`
	Mem           *number  `json:"mem"`
	Connections   *number  `json:"connections"`
	Routed        int      `json:"remotes"`
	LeafCount     int      `json:"leafnodes"`
	SlowConsumers *number  `json:"slow_consumers"`
	SlowStats     struct {
		Clients  *number `json:"clients"`
		Routes   *number `json:"routes"`
		Gateways *number `json:"gateways"`
		Leafs    *number `json:"leafs"`
	} `json:"slow_consumer_stats"`

	Cluster struct {
		Name string `json:"name"`
		Port int    `json:"cluster_port"`
	} `json:"cluster"`
	Gateway struct {
		Name     string            `json:"name"`
		Gateways []wireGatewayName `json:"gateways"`
	} `json:"gateway"`
	Leaf struct {
		Remotes []wireLeafRemote `json:"remotes"`
	} `json:"leaf"`
	JetStream struct {
		Config *struct {
			Domain string `json:"domain"`
		} `json:"config"`
		Stats struct {
			API wireAPIStats `json:"api"`
		} `json:"stats"`
	} `json:"jetstream"`
}

type wireGatewayName struct {
	Name string `json:"name"`
}

// number is a count that may be wrong, and then out of int64's range.
type number = float64

type wireLeafRemote struct {
	Account string   `json:"local_account"`
	URLs    []string `json:"urls"`
}

type wireAPIStats struct {
	Total  *number `json:"total"`
	Errors *number `json:"errors"`
	// Inflight is left out at zero.
	Inflight number `json:"inflight"`
}

// wireJsz is all of /jsz but its accounts.
type wireJsz struct {
	ID        string       `json:"server_id"`
	Now       time.Time    `json:"now"`
	Disabled  bool         `json:"disabled"`
	API       wireAPIStats `json:"api"`
	Accounts  int          `json:"accounts"`
	Streams   int          `json:"streams"`
	Consumers int          `json:"consumers"`
	Meta      *struct {
		Leader  string  `json:"leader"`
		Size    int     `json:"cluster_size"`
		Pending *number `json:"pending"`
	} `json:"meta_cluster"`
}

type wireGatewayz struct {
	ID       string                   `json:"server_id"`
	Outbound map[string]wireGateway   `json:"outbound_gateways"`
	Inbound  map[string][]wireGateway `json:"inbound_gateways"`
}

type wireGateway struct {
	Connection struct {
		wireTraffic
		Pending int64 `json:"pending_bytes"`
	} `json:"connection"`
}

type wireTraffic struct {
	RTT      string `json:"rtt"`
	InBytes  int64  `json:"in_bytes"`
	OutBytes int64  `json:"out_bytes"`
}

type wireLeafz struct {
	ID    string     `json:"server_id"`
	Leafs []wireLeaf `json:"leafs"`
}

type wireLeaf struct {
	wireTraffic
	Name    string `json:"name"`
	Account string `json:"account"`
	IP      string `json:"ip"`
	Port    int    `json:"port"`
	// Spoke is absent on 2.9.
	Spoke *bool `json:"is_spoke"`
}

type wireAccountz struct {
	Account *struct {
		Imports []struct {
			Type    string `json:"type"`
			Account string `json:"account"`
			Subject string `json:"subject"`
			Local   string `json:"local_subject"`
			To      string `json:"to"`
			Invalid bool   `json:"invalid"`
		} `json:"imports"`
	} `json:"account_detail"`
}
