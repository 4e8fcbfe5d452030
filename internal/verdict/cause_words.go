package verdict

// InWords is the cause for a sentence. There, "unknown" would read as the severity.
func (c Cause) InWords() string {
	if c == CauseUnknown {
		return "cause not found"
	}
	return string(c)
}
