package logging

import (
	"context"
	"errors"
	"log/slog"
	"regexp"
)

// Structured is for libraries that log through slog.
func (l *Logger) Structured() *slog.Logger { return slog.New(handler{l, ""}) }

type handler struct {
	log   *Logger
	attrs string
}

func (handler) Enabled(context.Context, slog.Level) bool { return true }

func (h handler) Handle(_ context.Context, record slog.Record) error {
	text := record.Message + h.attrs
	record.Attrs(func(attr slog.Attr) bool {
		text += " " + attr.String()
		return true
	})
	h.log.write(record.Level.String()[:1]+"!", inBackticks.ReplaceAllString(text, "..."))
	return nil
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.attrs += " " + attr.String()
	}
	return h
}

func (h handler) WithGroup(string) slog.Handler { return h }

// A YAML parser quotes the value that it stumbled on, which may be a password.
var inBackticks = regexp.MustCompile("`[^`]*`")

// WithoutQuotes leaves such values out of an error.
func WithoutQuotes(err error) error {
	return errors.New(inBackticks.ReplaceAllString(err.Error(), "..."))
}
