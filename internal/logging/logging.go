// Package logging writes log lines in the form that Telegraf's execd input maps to its own levels.
package logging

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/influxdata/telegraf"

	"github.com/natslag/natslag/internal/words"
)

// Logger writes each message as one line, after a bare "E! ", "W! ", "I! " or "D! ". A timestamp in
// front would make execd log every line as an error.
type Logger struct {
	// Debugging turns on debug lines, and Quiet turns off all others. Set them before the first use.
	Debugging, Quiet bool

	mu  sync.Mutex
	out io.Writer
}

var _ telegraf.Logger = (*Logger)(nil)

// New returns a Logger that writes to out.
func New(out io.Writer) *Logger { return &Logger{out: out} }

// maxLineLength is far below the 64 KiB at which Telegraf stops reading a plugin's log for good.
const maxLineLength = 2000

var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

func (l *Logger) write(level, text string) {
	shown := !l.Quiet
	if level == "D!" {
		shown = l.Debugging
	}
	if !shown {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	fmt.Fprintln(l.out, level, oneLine.Replace(words.Clip(text, maxLineLength)))
}

// The methods of telegraf.Logger.
//
//revive:disable:exported
func (l *Logger) Level() telegraf.LogLevel {
	if l.Debugging {
		return telegraf.Debug
	}
	return telegraf.Info
}

func (*Logger) AddAttribute(string, any) {}

func (l *Logger) Error(args ...any) { l.write("E!", fmt.Sprint(args...)) }

func (l *Logger) Errorf(format string, args ...any) { l.write("E!", fmt.Sprintf(format, args...)) }

func (l *Logger) Warn(args ...any) { l.write("W!", fmt.Sprint(args...)) }

func (l *Logger) Warnf(format string, args ...any) { l.write("W!", fmt.Sprintf(format, args...)) }

func (l *Logger) Info(args ...any) { l.write("I!", fmt.Sprint(args...)) }

func (l *Logger) Infof(format string, args ...any) { l.write("I!", fmt.Sprintf(format, args...)) }

func (l *Logger) Debug(args ...any) { l.write("D!", fmt.Sprint(args...)) }

func (l *Logger) Debugf(format string, args ...any) { l.write("D!", fmt.Sprintf(format, args...)) }

func (*Logger) Trace(...any) {}

func (*Logger) Tracef(string, ...any) {}
