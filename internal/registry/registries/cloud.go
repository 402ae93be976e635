package registries

import "regexp"

// Cloud is a provider whose registries accept a pod's identity.
type Cloud string

// The clouds.
const (
	AWS    Cloud = "aws"
	Google Cloud = "google"
	Azure  Cloud = "azure"
)

// ecrDomains are AWS's commercial, Chinese, European sovereign, dual-stack and isolated ones.
const ecrDomains = `amazonaws\.(?:com|com\.cn|eu)|on\.aws|on\.amazonwebservices\.com\.cn|c2s\.ic\.gov|sc2s\.sgov\.gov|cloud\.adc-e\.uk|csp\.hci\.ic\.gov`

// These decide who is shown a cloud's token, so each is anchored to a domain that only the cloud holds.
var (
	ecr = regexp.MustCompile(`^\d{12}\.dkr[.-]ecr(?:-fips)?\.([a-z0-9-]+)\.(?:` + ecrDomains + `)$`)
	gcr = regexp.MustCompile(`^(?:(?:[a-z]+\.)?gcr\.io|(?:[a-z0-9-]+-)?docker\.pkg\.dev)$`)
	acr = regexp.MustCompile(`^[a-z0-9-]+\.azurecr\.(?:io|cn|us)$`)
)

// CloudOf returns the cloud that runs an address's registry, or "" if none does.
func CloudOf(address string) Cloud {
	switch host := Host(address); {
	case ecr.MatchString(host):
		return AWS
	case gcr.MatchString(host):
		return Google
	case acr.MatchString(host):
		return Azure
	}
	return ""
}

// RegionOf returns the region of an address in ECR, or "" for any other.
func RegionOf(address string) string {
	if match := ecr.FindStringSubmatch(Host(address)); match != nil {
		return match[1]
	}
	return ""
}
