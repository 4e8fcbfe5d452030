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
					found := map[string]string{}
					for command, answer := range answers {
						released, now := parse(t, content(t, filepath.Join(folder, name+"."+command+".json"))), parse(t, []byte(answer))
						differences(command, released, now, found)
					}
					for _, path := range correctedIn(estate + "/" + name) {
						assert.Contains(t, found, path, "it is listed as corrected, and is as released")
						delete(found, path)
					}
					for path, difference := range found {
						t.Error(path, difference)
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

// differences notes each by its path. It allows only for keys that were added since.
func differences(path string, released, now any, found map[string]string) {
	if path == "ready.findings" {
		was, is := findingsByName(released), findingsByName(now)
		for name := range is {
			if was[name] == nil {
				found[path+"."+name] = fmt.Sprint("is new: ", is[name])
			}
		}
		released, now = was, is
	}
	switch released := released.(type) {
	case map[string]any:
		object, isObject := now.(map[string]any)
		if !isObject {
			found[path] = fmt.Sprintf("was %v, and is %v", released, now)
			return
		}
		for key, value := range released {
			differences(path+"."+key, value, object[key], found)
		}
	case []any:
		list, _ := now.([]any)
		if len(list) != len(released) {
			found[path] = fmt.Sprintf("was %v, and is %v", released, list)
			return
		}
		for i := range released {
			differences(fmt.Sprintf("%s[%d]", path, i), released[i], list[i], found)
		}
	default:
		if released != now {
			found[path] = fmt.Sprintf("was %v, and is %v", released, now)
		}
	}
}

// findingsByName files each under "STREAM/check", with a "+" for each earlier one, so that a new one shifts no other.
func findingsByName(list any) map[string]any {
	byName := map[string]any{}
	findings, _ := list.([]any)
	for _, item := range findings {
		finding, _ := item.(map[string]any)
		stream, _ := finding["stream"].(string)
		name := fmt.Sprint(stream, "/", finding["check"])
		for byName[name] != nil {
			name += "+"
		}
		byName[name] = finding
	}
	return byName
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
