package bucket

import (
	"cmp"
	"encoding/xml"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// lifecycleConfiguration is the body of S3's PutBucketLifecycleConfiguration.
type lifecycleConfiguration struct {
	XMLName xml.Name `xml:"LifecycleConfiguration"`
	Rules   []rule   `xml:"Rule"`
}

type rule struct {
	ID         string
	Status     string
	Filter     *filter `xml:"Filter>And"`
	Expiration *expiration
	AbortDays  *int32 `xml:"AbortIncompleteMultipartUpload>DaysAfterInitiation"`
}

type filter struct {
	Prefix                string `xml:",omitempty"`
	ObjectSizeGreaterThan *int64
	ObjectSizeLessThan    *int64
}

type expiration struct {
	Days int32  `xml:",omitempty"`
	Date string `xml:",omitempty"`
}

// lifecycleXML returns the rules in S3's format, or nil if there are none.
func lifecycleXML(spec *v1beta1.Lifecycle) ([]byte, error) {
	if spec == nil || len(spec.Rules) == 0 {
		return nil, nil
	}
	var configuration lifecycleConfiguration
	for _, r := range spec.Rules {
		configuration.Rules = append(configuration.Rules, convertRule(r))
	}
	return xml.Marshal(configuration)
}

func convertRule(spec v1beta1.LifecycleRule) rule {
	converted := rule{ID: spec.ID, Status: cmp.Or(spec.Status, "Enabled")}
	if spec.Filter != (v1beta1.LifecycleFilter{}) {
		converted.Filter = new(filter(spec.Filter))
	}
	if spec.ExpirationDays > 0 {
		converted.Expiration = &expiration{Days: spec.ExpirationDays}
	}
	if spec.ExpirationDate != nil {
		converted.Expiration = &expiration{Date: spec.ExpirationDate.UTC().Format(time.RFC3339)}
	}
	if spec.AbortIncompleteMultipartUploadDays > 0 {
		converted.AbortDays = &spec.AbortIncompleteMultipartUploadDays
	}
	return converted
}

func validateLifecycle(spec *v1beta1.Lifecycle) error {
	if spec == nil {
		return nil
	}
	for i, r := range spec.Rules {
		if problem := ruleProblem(r); problem != "" {
			return status.InvalidSpec("spec.lifecycle.rules[%d] %s.", i, problem)
		}
	}
	return nil
}

func ruleProblem(r v1beta1.LifecycleRule) string {
	date := r.ExpirationDate
	above, below := r.Filter.ObjectSizeGreaterThan, r.Filter.ObjectSizeLessThan
	switch {
	case date == nil && r.ExpirationDays == 0 && r.AbortIncompleteMultipartUploadDays == 0:
		return "does nothing. Set expirationDays, expirationDate or abortIncompleteMultipartUploadDays"
	case date != nil && r.ExpirationDays > 0:
		return "sets both expirationDays and expirationDate. Remove one"
	case date != nil && !date.Truncate(24*time.Hour).Equal(date.Time):
		return "needs an expirationDate at midnight in UTC, such as 2030-01-01T00:00:00Z"
	case above != nil && below != nil && *above >= *below:
		return "matches no object. Make objectSizeGreaterThan smaller than objectSizeLessThan"
	case strings.TrimSpace(r.Filter.Prefix) != r.Filter.Prefix:
		return "has a prefix that starts or ends with white space, which Garage would drop. Remove it"
	default:
		return ""
	}
}
