package record

import "time"

// Time is a time on the collector's clock, in Unix nanoseconds. Zero is not known.
//
// That clock never runs backwards, so it can be ahead of its host's. The file has the host's times.
type Time int64

// Add leaves a time that is not known as it is.
func (t Time) Add(d time.Duration) Time {
	if t == 0 {
		return 0
	}
	return max(t+Time(d), 1)
}

// AppendText writes RFC 3339.
func (t Time) AppendText(text []byte) ([]byte, error) { return Stamp(t).AppendText(text) }

// UnmarshalText reads RFC 3339.
func (t *Time) UnmarshalText(text []byte) error { return (*Stamp)(t).UnmarshalText(text) }

// Stamp is a time on a server's clock, in Unix nanoseconds. Zero is not known.
type Stamp int64

// AppendText writes RFC 3339.
func (s Stamp) AppendText(text []byte) ([]byte, error) {
	return time.Unix(0, int64(s)).UTC().AppendText(text)
}

// UnmarshalText reads RFC 3339.
func (s *Stamp) UnmarshalText(text []byte) error {
	var parsed time.Time
	err := parsed.UnmarshalText(text)
	*s = Stamp(parsed.UnixNano())
	return err
}

// Duration is written as "1h30m0s".
type Duration time.Duration

// MarshalText writes it.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText reads it.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}
