package cli

import (
	"errors"
	"strings"
	"time"
)

// period is the value of a --since flag: a duration, which may also be in days.
type period time.Duration

func (p *period) Type() string { return "duration" }

func (p *period) String() string {
	if *p == 0 {
		return ""
	}
	return time.Duration(*p).String()
}

func (p *period) Set(text string) error {
	const longest = 10 * 365 * 24 * time.Hour
	factor := 1
	if days, isDays := strings.CutSuffix(text, "d"); isDays {
		text, factor = days+"h", 24
	}
	value, err := time.ParseDuration(text)
	if err != nil || value > longest/time.Duration(factor) || value < time.Second/time.Duration(factor) {
		return errors.New("it must be a time from 1s to 3650d, such as 30m, 12h or 2d")
	}
	*p = period(value * time.Duration(factor))
	return nil
}
