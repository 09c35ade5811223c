package finding

import (
	"testing"
	"time"
)

func TestADescriptionSaysWhenTheFaultBegan(t *testing.T) {
	began := time.Date(2026, 1, 2, 4, 4, 5, 0, time.FixedZone("CET", 3600))
	for _, f := range []Finding{
		{Message: "It broke.", Fix: "repair it", Since: began},
		{Message: "It broke. Since: yesterday.", Fix: "repair it", Since: began},
		{Message: "It broke. Since: yesterday.", Fix: "repair it"},
	} {
		description := Describe(f)
		message, fix := ParseDescription(description)
		if since := DescribedSince(description); message != f.Message || fix != f.Fix || !since.Equal(f.Since) {
			t.Errorf("%q is read as %q, %q and %v", description, message, fix, since)
		}
	}
}
