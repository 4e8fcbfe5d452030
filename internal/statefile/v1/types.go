package v1

import "time"

// Gob matches fields by name, so no name here may change. Fields that version 2 has no use for are left out.

type (
	// instant is on the collector's clock and stamp on a server's, both in nanoseconds. Zero is not known.
	instant = int64
	stamp   = int64
)

type state struct {
	Clock struct {
		// The collector's clock showed Now at the wall time Wall.
		Wall    time.Time
		Now     instant
		Servers map[serverKey]clock
	}
	History *history
}

type history struct {
	Origins    []origin
	Demands    map[streamKey]demand
	Promotions []promotion
	Topology   struct {
		SameJetStream map[[2]site]instant
		Leafs         map[leafEnd]instant
		Routes        map[route]instant
	}
	Connections struct{ Servers map[siteLabel]connections }
	ShownBy     map[site][]string
	Durables    map[streamKey]durables
}

type maybe[T any] struct {
	Value T
	Known bool
}

type site struct{ Domain, Cluster string }

type scope struct {
	Site    site
	Account string
}

type streamKey struct {
	Scope scope
	Name  string
}

type serverKey struct {
	Site site
	Name string
}

type siteLabel struct {
	Site  site
	Label string
}

type leafEnd struct {
	Scope scope
	Far   site
}

type route struct {
	From scope
	API  string
	To   scope
}

type clock struct {
	Window struct{ Asked, Answered instant }
	Now    stamp
}

type connections struct {
	Seen     instant
	Gateways map[string]instant
	Leafs    map[struct{ Account, Remote string }]struct {
		Expected instant
		LeafPast struct {
			Far          maybe[site]
			WasConnected bool
			DownSince    instant
		}
	}
}

type whereabouts struct {
	Holders  []holder
	ListedBy string
}

type holder struct{ ID, Label string }

type streamState struct {
	Messages, Bytes, FirstSeq, LastSeq uint64
	FirstTime, LastTime                stamp
}

type config struct {
	Links                                                []linkConfig
	Subjects                                             []string
	Replicas, Retention, MinSources, MaxSources          int
	Sealed, InMemory, Counts, Replaces, MessageTTLs      bool
	DiscardNew, DiscardNewPerSubject                     bool
	MaxMessages, MaxBytes, MaxMessageSize, MaxPerSubject uint64
	MaxAge, DuplicateWindow                              time.Duration
	Rewrite                                              *transform
	LagCritical                                          maybe[uint64]
	SeenCritical                                         maybe[time.Duration]
}

type linkID struct{ Kind, Origin, API, Filter string }

type linkConfig struct {
	ID                      linkID
	Transforms              []transform
	StartSeq                uint64
	StartTime               stamp
	DeliverPrefix, Consumer string
}

type transform struct{ Source, Destination string }

type demand struct {
	AccountName string
	Config      *config
	Where       whereabouts
	SeenAt      instant
}

type durables struct {
	List   []durable
	ReadAt instant
}

type durable struct {
	Name   string
	Resume uint64
}

type promotion struct {
	AccountName, OriginName string
	At                      instant
	Was                     struct {
		Position, Covered, Lacked uint64
		Cut, Filtered             bool
		OriginState               streamState
	}
	Promoted   side
	Origin     *side
	SplitBrain bool
}

type side struct {
	Key     streamKey
	Created stamp
	Where   whereabouts
	Config  *config
	Base    maybe[uint64]
	Wrote   bool
}

type origin struct {
	Key         streamKey
	AccountName string
	Where       whereabouts
	Config      *config
	Timeline    timeline
}

type timeline struct {
	Samples []sample
	Latest  struct {
		Clock clock
		State streamState
	}
	Created        stamp
	RegressedSince instant
	UndatedUpTo    uint64
}

type sample struct {
	Head, Messages               uint64
	After, By, Until, CompleteAt instant
}

type copied struct {
	Key         streamKey
	AccountName string
	Created     stamp
	Where       whereabouts
	Config      *config
	LastSeen    instant
	Links       []link
}

type link struct {
	ID linkID
	// Origin counts from 1 in the history's Origins, and is 0 for none.
	Origin int
	Memory memory
	Alarm  alarm
	CutAt  instant
}

type alarm struct {
	State, Severity                     int
	TroubleSince, WellAt, UnprovenSince instant
	EverFresh, Synced, MovedInTrouble   bool
	Trend                               struct {
		Anchor, Next, Peak, Last mark
		ByLag                    bool
	}
}

type mark struct {
	At   instant
	Size uint64
}

type bounds struct{ Least, Most uint64 }

type witness struct {
	Seq uint64
	By  instant
}

type memory struct {
	Life struct {
		Born, WatchedSince instant
		Young              bool
	}
	Position struct {
		Seq, Grown, FirstSeq, LastSeq, Messages, Lag uint64
		Exact                                        bool
		AtMost                                       maybe[uint64]
		Stored                                       bounds
		WroteBy, ReadAt                              instant
	}
	Contact struct {
		Liveness, Relapses, SteadyReadings int
		SteadySince                        instant
		PathWasDown                        bool
	}
	Delivery *struct {
		Name                                     string
		Created                                  stamp
		StartSeq, LeftOut, Sent, Reached, Passed uint64
		Unfiltered, Drained                      bool
		SentBy                                   instant
		Owed, Stored                             bounds
	}
	Cover struct {
		UpTo, Waiting uint64
		WaitingSince  instant
	}
	Backlog struct {
		Seq, Found, Excused, Head uint64
		Since, StillSince, LateAt instant
		Delay                     time.Duration
		Growths                   int
	}
	RecoveryPoint struct{ At instant }
	Shortfall     struct{ Count, Seq, Stored uint64 }
	Ledger        struct {
		Started, Open, Interrupted           bool
		Settled, Stored, Credit, NotOwedUpTo uint64
		Unexplained, UnexplainedFrom         uint64
		Short                                [3]uint64
		UncountedAt                          instant
	}
	Identity struct {
		Conflict *struct {
			Kind                         int
			Seq, Head, UpTo, CopyLastSeq uint64
			InCopy, InOrigin             stamp
		}
		Shifted                bool
		AheadSince, ComparedAt instant
		Recent, Routine        witness
	}
	Totals struct {
		Skipped, ContactLosses, LastSkipped uint64
		SkippedAt, PossiblySkippedAt        instant
	}
}
