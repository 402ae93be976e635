package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// eventLine returns an event as one line, which has yet to be escaped.
func eventLine(data []byte, wide bool) (string, error) {
	var event messages.Event[json.RawMessage]
	if err := json.Unmarshal(data, &event); err != nil {
		return "", err
	}
	describe := scanEventDetails
	if event.Type == messages.VulnerabilityFound || event.Type == messages.VulnerabilityResolved {
		describe = vulnerabilityEventDetails
	}
	details, err := describe(event.Data, wide)
	at := event.Time.Local().Format(time.RFC3339)
	return fmt.Sprintf("%s  %-14s  %s  %s", at, event.Type, event.Subject, details), err
}

// scanEventDetails decodes the data as both types. The fields that only the other type has stay empty.
func scanEventDetails(data []byte, wide bool) (string, error) {
	var (
		run   messages.ScanData
		image messages.ImageData
	)
	if err := errors.Join(json.Unmarshal(data, &run), json.Unmarshal(data, &image)); err != nil {
		return "", err
	}

	details := append([]string{cmp.Or(run.Result, run.Cause)}, image.Refs...)
	if counts := run.Images; counts != nil {
		details = append(details, fmt.Sprintf("(%d of %d scanned)", counts.Scanned, counts.Total))
	}
	details = append(details, image.Reason)
	if wide {
		details = append(details, image.Location, image.Message)
	}
	return fmt.Sprintf("run %d  %s", run.Run, collapseSpaces(strings.Join(details, " "))), nil
}

func vulnerabilityEventDetails(data []byte, wide bool) (string, error) {
	var v messages.VulnerabilityData
	if err := json.Unmarshal(data, &v); err != nil {
		return "", err
	}

	var details []string
	addIf := func(condition bool, detail string) {
		if condition {
			details = append(details, detail)
		}
	}
	addIf(true, cmp.Or(v.Reason, v.Severity))
	addIf(v.KnownExploited, "known exploited")
	addIf(v.Fixable, "fixable")
	addIf(v.Images == 1, "1 image")
	addIf(v.Images > 1, fmt.Sprintf("%d images", v.Images))
	addIf(len(v.Owners) > 0, "owned by "+strings.Join(v.Owners, " and "))
	addIf(v.SampleDatabase, "from a sample database")
	addIf(wide && len(v.Aliases) > 0, "also "+strings.Join(v.Aliases, " "))
	addIf(wide && v.URL != "", v.URL)
	return collapseSpaces(strings.Join(details, ", ")), nil
}
