package evidence

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/snapshot"
)

func TestNothingPendingProvesLessOfACopyThatCannotStore(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		why    string
		sealed bool
		age    time.Duration
		passed uint64
	}{
		{"a message that arrives would correct it", false, 0, 17},
		{"none arrives at a sealed copy", true, 0, 10},
		{"the count has had time to catch up", true, 2 * time.Second, 17},
	} {
		o := observed(snapshot.Mirror, holding(1, 10, 10), holding(1, 17, 17))
		o.Config.Sealed, o.Timeline = test.sealed, &Timeline{Samples: []Sample{{Head: 17, By: o.Now.Add(-test.age)}}}
		consumer := &snapshot.SyncConsumer{Filters: []string{"some"}, Sent: 10, Reached: 10, First: 1, Head: 17}
		consumer.Clock.Asked = o.Now
		assert.Equal(t, test.passed, Delivery{}.at(o, consumer, Position{Seq: 10, Exact: true}).Passed, test.why)
	}
}
