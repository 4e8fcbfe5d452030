// Command grafana writes the dashboards into the current folder, and their RPO queries beside each database's rules.
package main

//go:generate go run .

import (
	"bytes"
	"encoding/json"
	"log"
	"os"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

func main() {
	for _, from := range []source{influxDB, prometheus} {
		content, err := render(from)
		if err == nil {
			err = os.WriteFile(from.file(), content, 0o644) //nolint:gosec // Grafana's user must read it.
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	for path, text := range objectiveFiles() {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil { //nolint:gosec // It is shipped for all to read.
			log.Fatal(err)
		}
	}
}

func render(from source) ([]byte, error) {
	built, err := layout(from).Build()
	if err != nil {
		return nil, err
	}
	numberPanels(built.Panels)
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err = encoder.Encode(built)
	return out.Bytes(), err
}

// numberPanels gives each an id, since some Grafana releases drop panels that share one.
func numberPanels(panels []dashboard.PanelOrRowPanel) {
	var id uint32
	for _, one := range panels {
		id++
		if one.RowPanel != nil {
			one.RowPanel.Id = id
		} else {
			one.Panel.Id = new(id)
		}
	}
}
