// Package upgrade_test holds that what a release stored opens whole.
//
// Each folder of testdata/version-1 has a state file that the release wrote, what its servers answered
// afterwards, and what the release made of the two. None of it may be made again.
package upgrade_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
)

// eachScene runs with a copy of the sample. In "cut" both sites answer, and in "lost" the primary is down.
func eachScene(t *testing.T, run func(t *testing.T, s *scene, stateFile string, sameAsReleased func(answers map[string]string))) {
	t.Helper()
	for _, estate := range []string{"leaf", "gateways"} {
		for _, name := range []string{"cut", "lost"} {
			t.Run(estate+"/"+name, func(t *testing.T) {
				folder, stateFile := filepath.Join("testdata", "version-1", estate), filepath.Join(t.TempDir(), "state")
				require.NoError(t, os.WriteFile(stateFile, content(t, filepath.Join(folder, "state")), 0o600))
				run(t, loadScene(t, filepath.Join(folder, name+".scene.json")), stateFile, func(answers map[string]string) {
					require.Len(t, answers, 2)
					for command, answer := range answers {
						assert.Empty(t, differences(command, parse(t, content(t, filepath.Join(folder, name+"."+command+".json"))), parse(t, []byte(answer))))
					}
				})
			})
		}
	}
}

func parse(t *testing.T, text []byte) (value any) {
	t.Helper()
	require.NoError(t, json.Unmarshal(text, &value))
	return value
}

// differences allows only for keys that were added since.
func differences(path string, released, now any) (found []string) {
	switch released := released.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for key, value := range released {
			found = append(found, differences(path+"."+key, value, object[key])...)
		}
	case []any:
		list, _ := now.([]any)
		if len(list) != len(released) {
			return []string{fmt.Sprintf("%s was %v, and is %v", path, released, list)}
		}
		for i := range released {
			found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), released[i], list[i])...)
		}
	default:
		if released != now {
			return []string{fmt.Sprintf("%s was %v, and is %v", path, released, now)}
		}
	}
	return found
}

func TestVersion1GivesWhatTheReleaseMadeOfIt(t *testing.T) {
	eachScene(t, func(t *testing.T, s *scene, stateFile string, sameAsReleased func(map[string]string)) {
		sameAsReleased(s.look(t, stateFile, nil))
	})
}

func TestItGivesTheSameOnceSavedAsVersion2(t *testing.T) {
	eachScene(t, func(t *testing.T, s *scene, stateFile string, sameAsReleased func(map[string]string)) {
		require.NoError(t, os.WriteFile(stateFile, asVersion2(t, content(t, stateFile)), 0o600))
		require.Contains(t, string(content(t, stateFile)[:50]), `"version":2`)
		sameAsReleased(s.look(t, stateFile, nil))
	})
}

func TestTelegrafsOwnStatefileOpens(t *testing.T) {
	eachScene(t, func(t *testing.T, s *scene, stateFile string, sameAsReleased func(map[string]string)) {
		// Telegraf stores what GetState gave as JSON, and reads that into a value of the type that GetState gives now.
		stored, err := json.Marshal(content(t, stateFile))
		require.NoError(t, err)
		sameAsReleased(s.look(t, "", func(c *natslag.Collector) {
			state := c.GetState().([]byte)
			require.NoError(t, json.Unmarshal(stored, &state))
			require.NoError(t, c.SetState(state))
		}))
	})
}

func TestTheSecondBlocksFileOfVersion1IsRead(t *testing.T) {
	eachScene(t, func(t *testing.T, s *scene, stateFile string, sameAsReleased func(map[string]string)) {
		require.NoError(t, os.Rename(stateFile, stateFile+".2"))
		require.NoError(t, os.WriteFile(stateFile, content(t, "testdata/version-1/other-estate.state"), 0o600))
		sameAsReleased(s.look(t, stateFile, nil))
	})
}
