package registries

import "regexp"

// Cloud is a provider whose registries accept a pod's workload identity.
type Cloud string

// The supported clouds.
const (
	AWS    Cloud = "aws"
	Google Cloud = "google"
	Azure  Cloud = "azure"
)

// ecrDomains matches the domains of all AWS partitions.
const ecrDomains = `amazonaws\.(?:com|com\.cn|eu)` + // commercial, China and European sovereign
	`|on\.aws|on\.amazonwebservices\.com\.cn` + // dual-stack
	`|c2s\.ic\.gov|sc2s\.sgov\.gov|cloud\.adc-e\.uk|csp\.hci\.ic\.gov` // isolated

// These patterns decide which hosts are sent a cloud's token, so each is anchored to a domain that the cloud owns.
var (
	ecr = regexp.MustCompile(`^\d{12}\.dkr[.-]ecr(?:-fips)?\.([a-z0-9-]+)\.(?:` + ecrDomains + `)$`)
	gcr = regexp.MustCompile(`^(?:(?:[a-z]+\.)?gcr\.io|(?:[a-z0-9-]+-)?docker\.pkg\.dev)$`)
	acr = regexp.MustCompile(`^[a-z0-9-]+\.azurecr\.(?:io|cn|us)$`)
)

// CloudOf returns the cloud that runs an address's registry, or "" if none does.
func CloudOf(address string) Cloud {
	host := Host(address)
	switch {
	case ecr.MatchString(host):
		return AWS
	case gcr.MatchString(host):
		return Google
	case acr.MatchString(host):
		return Azure
	}
	return ""
}

// RegionOf returns the region of an ECR address, or "" for any other address.
func RegionOf(address string) string {
	if match := ecr.FindStringSubmatch(Host(address)); match != nil {
		return match[1]
	}
	return ""
}
