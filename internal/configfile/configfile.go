// Package configfile loads [[inputs.nats_replication]] blocks from a file. Telegraf's shim is not
// used, because it eats `$JS` and `$` in passwords, ignores unknown keys, and runs only one block.
package configfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/natslag/natslag"
)

const maxFileSize = 1 << 20

// Load reads a file. The blocks still need Init. Errors name the file and the key, and quote no secret.
func Load(path string) (natslag.Group, error) {
	file, err := os.Open(path) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// UTF-16 takes twice the room.
	data, err := io.ReadAll(io.LimitReader(file, 4*maxFileSize))
	if err != nil {
		return nil, err
	}
	group, err := Parse(data, os.LookupEnv)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, block := range group {
		if block.StateFile != "" && !filepath.IsAbs(block.StateFile) {
			block.StateFile = filepath.Join(filepath.Dir(path), block.StateFile)
		}
		for _, site := range append([]*natslag.Site{&block.Site}, block.Sites...) {
			for _, file := range []*string{&site.Credentials, &site.NKeySeed, &site.TLSCA, &site.TLSCert, &site.TLSKey} {
				*file = besideConfig(path, *file)
			}
		}
	}
	return group, nil
}

// besideConfig prefers the config's folder for a relative path: an agent's working directory is arbitrary.
func besideConfig(config, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	beside := filepath.Join(filepath.Dir(config), path)
	if _, err := os.Stat(beside); err != nil {
		return path
	}
	return beside
}

// Telegraf allows a bare ${VAR} for a number or a boolean, which is not TOML.
var bareVariable = regexp.MustCompile(`(?m)^(\s*[\w-]+\s*=\s*)(\$\{[^}"\\\n]*\})`)

// Parse reads a file's content, taking variables from lookup.
func Parse(data []byte, lookup func(string) (string, bool)) (natslag.Group, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	}
	var file map[string]any
	if err := toml.Unmarshal(bareVariable.ReplaceAll(data, []byte(`$1"$2"`)), &file); err != nil {
		return nil, syntaxError(err, data)
	}

	const header = "[[inputs." + natslag.Name + "]]"
	inputs, _ := file["inputs"].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(file)) {
		if key != "inputs" {
			return nil, fmt.Errorf("unknown key %q: this file holds only %s blocks", key, header)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(inputs)) {
		if key != natslag.Name {
			return nil, fmt.Errorf("unknown key %q: this file holds only %s blocks", "inputs."+key, header)
		}
	}
	tables, _ := asTables(inputs[natslag.Name])
	if len(tables) == 0 {
		return nil, fmt.Errorf("there is no %s block; `natslag config` prints one", header)
	}

	group := make(natslag.Group, len(tables))
	for i, table := range tables {
		group[i] = natslag.New()
		if err := (decoder{lookup}).table(table, group[i]); err != nil {
			return nil, InBlock(i, len(tables), err)
		}
	}
	return group, nil
}

// InBlock says which block an error is in, if there are several.
func InBlock(index, blocks int, err error) error {
	if blocks > 1 {
		return fmt.Errorf("block %d: %w", index+1, err)
	}
	return err
}

// The parser quotes a number that it cannot read, which may be a password with its quotes left off.
var quotedNumber = regexp.MustCompile(`: strconv\..*`)

// assignedKey matches the start of a line that sets an option.
var assignedKey = regexp.MustCompile(`^\s*([a-z_]+)\s*=\s*\S`)

// syntaxError names the line and its key. The parser's own report would show the line whole, with any secret in it.
func syntaxError(err error, data []byte) error {
	var decode *toml.DecodeError
	if !errors.As(err, &decode) {
		return errors.New("it is not valid TOML")
	}
	number, column := decode.Position()
	line := bytes.Split(data, []byte("\n"))[number-1]
	where := fmt.Sprintf("line %d", number)
	key := assignedKey.FindSubmatch(line)
	if key != nil {
		where += fmt.Sprintf(", at %s", key[1])
	}
	why := quotedNumber.ReplaceAllString(strings.TrimPrefix(decode.Error(), "toml: "), "")
	// The parser names only the first byte of a curly quote or a no-break space.
	found, size := utf8.DecodeRune(line[min(column-1, len(line)):])
	if size > 1 {
		why = fmt.Sprintf("unexpected character %#U", found)
	}
	return fmt.Errorf("%s: not valid TOML: %s", where, why)
}
