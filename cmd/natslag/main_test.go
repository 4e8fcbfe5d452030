package main

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natslag/natslag/internal/build"
)

func TestEachWayToAskGivesOneVersionLine(t *testing.T) {
	for _, argument := range []string{"version", "--version", "-v"} {
		var out strings.Builder
		assert.Zero(t, run(t.Context(), []string{"natslag", argument}, nil, &out, io.Discard), argument)
		assert.Equal(t, "natslag "+build.Version()+"\n", out.String(), argument)
	}
}
