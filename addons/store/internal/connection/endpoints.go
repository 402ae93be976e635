package connection

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// Endpoints returns a cluster's URLs. It can fail only for a cluster with spec.connectTo.
func Endpoints(cluster *v1beta2.GarageCluster) (v1beta2.Endpoints, error) {
	if cluster.Spec.IsExternal() {
		return externalEndpoints(cluster.Spec)
	}
	return serviceEndpoints(cluster), nil
}

func serviceEndpoints(cluster *v1beta2.GarageCluster) v1beta2.Endpoints {
	serviceURL := func(service string, port int32) string {
		return fmt.Sprintf("http://%s.%s.svc:%d", service, cluster.Namespace, port)
	}

	endpoints := v1beta2.Endpoints{
		S3:    serviceURL(cluster.Name, cluster.Spec.S3API.BindPort),
		Admin: serviceURL(cluster.Name, cluster.Spec.Admin.BindPort),
	}
	if cluster.Spec.Gateway != nil {
		endpoints.Gateway = serviceURL(cluster.Name+"-gateway", cluster.Spec.S3API.BindPort)
	}
	if port := cluster.Spec.WebPort(); port != 0 {
		endpoints.Web = serviceURL(cluster.Name, port)
	}
	return endpoints
}

func externalEndpoints(spec v1beta2.GarageClusterSpec) (v1beta2.Endpoints, error) {
	adminURL, err := parseEndpoint("adminApiEndpoint", spec.ConnectTo.AdminAPIEndpoint)
	if err != nil {
		return v1beta2.Endpoints{}, err
	}

	defaultS3 := adminURL.Scheme + "://" + net.JoinHostPort(adminURL.Hostname(), fmt.Sprint(spec.S3API.BindPort))
	s3URL, err := parseEndpoint("s3Endpoint", cmp.Or(spec.ConnectTo.S3Endpoint, defaultS3))
	if err != nil {
		return v1beta2.Endpoints{}, err
	}
	return v1beta2.Endpoints{S3: s3URL.String(), Admin: adminURL.String()}, nil
}

// parseEndpoint leaves the URL out of its error, because the URL may contain a password.
func parseEndpoint(field, text string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
	isHTTP := err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https")
	if !isHTTP || parsed.Hostname() == "" || parsed.User != nil || strings.ContainsAny(text, "?#") {
		return nil, status.InvalidSpec(
			"The GarageCluster's spec.connectTo.%s must be an http or https URL, without credentials or a query.", field)
	}
	return parsed, nil
}
