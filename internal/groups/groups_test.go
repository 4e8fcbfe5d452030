package groups_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/groups"
)

func TestWhatIsJoined(t *testing.T) {
	for _, row := range []struct {
		why, joins string
		want       []string
	}{
		{"with no join, each is alone", "", []string{"a", "b", "c", "d"}},
		{"a join goes both ways, and takes in nothing else", "ba", []string{"ab", "c", "d"}},
		{"a join with itself changes nothing", "aa", []string{"a", "b", "c", "d"}},
		{"two are joined through a third, as leafs are through a hub", "ac bc", []string{"abc", "d"}},
		{"any two members join their whole groups", "ab cd ac", []string{"abcd"}},
		{"a ring, as gateways make, is one group", "ab bc ca", []string{"abc", "d"}},
		{"a chain stays whole as searches shorten it", "ab bc cd", []string{"abcd"}},
	} {
		joined := groups.Of[byte]{}
		for pair := range strings.FieldsSeq(row.joins) {
			joined.Join(pair[0], pair[1])
		}
		members := map[byte]string{}
		for _, member := range []byte("abcd") {
			members[joined.Root(member)] += string(member)
		}
		var found []string
		for root, group := range members {
			assert.Contains(t, group, string(root), row.why)
			found = append(found, group)
		}
		assert.ElementsMatch(t, row.want, found, row.why)
	}
}
