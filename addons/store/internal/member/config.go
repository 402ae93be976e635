package member

import (
	"cmp"
	"fmt"
	"net"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/reach"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
)

const configFile = "garage.toml"

// Secrets are those that a cluster's nodes start with.
type Secrets struct{ RPC, AdminToken string }

// Config is the Secret that one revision of a node runs with. It keeps the admin token, so the
// operator can reach a pod that started before the token changed.
type Config struct {
	Name string
	Data map[string][]byte
}

type garageConfig struct {
	MetadataDir       string   `toml:"metadata_dir"`
	DataDir           string   `toml:"data_dir"`
	DBEngine          string   `toml:"db_engine"`
	MetadataFsync     bool     `toml:"metadata_fsync"`
	DataFsync         bool     `toml:"data_fsync"`
	ReplicationFactor int32    `toml:"replication_factor"`
	ConsistencyMode   string   `toml:"consistency_mode"`
	RPCBindAddr       string   `toml:"rpc_bind_addr"`
	RPCPublicAddr     string   `toml:"rpc_public_addr,omitempty"`
	RPCSecret         string   `toml:"rpc_secret,omitempty"`
	BootstrapPeers    []string `toml:"bootstrap_peers,omitempty"`
	S3API             struct {
		BindAddr string `toml:"api_bind_addr"`
		Region   string `toml:"s3_region"`
	} `toml:"s3_api"`
	Admin struct {
		BindAddr string `toml:"api_bind_addr"`
		Token    string `toml:"admin_token,omitempty"`
	} `toml:"admin"`
}

// Config returns the node's. Peers remember the address of its Service, which outlives its pods, so
// they find each other again without the operator.
func (m Member) Config(cluster *v1beta2.GarageCluster, secrets Secrets, serviceIP string) (Config, error) {
	config := settings(cluster, serviceIP)
	config.RPCPublicAddr, config.RPCSecret, config.Admin.Token = cmp.Or(m.Spec.PublicAddr, Address(serviceIP, cluster.Spec.Network.RPCBindPort)), secrets.RPC, secrets.AdminToken
	if m.Tier == Gateway { // it stores no block, but does not start without the marker that it leaves there
		config.DataDir = metadataDir + "/data"
	}
	text, err := toml.Marshal(config)
	data := secrets.data()
	data[configFile] = text
	return Config{Name: m.Name + "-config-" + names.Hash(string(text))[:10], Data: data}, err
}

// Dials reports whether a Config's data has a node among its bootstrap peers.
func Dials(data map[string][]byte, id string) bool {
	return strings.Contains(strings.ToLower(string(data[configFile])), id+"@")
}

func (s Secrets) data() map[string][]byte {
	return map[string][]byte{reach.RPCSecret: []byte(s.RPC), reach.AdminToken: []byte(s.AdminToken)}
}

// settings are what all of a cluster's nodes have. The IP of any Service says which family they listen on.
func settings(cluster *v1beta2.GarageCluster, serviceIP string) garageConfig {
	spec, everywhere := cluster.Spec, "0.0.0.0"
	if strings.Contains(serviceIP, ":") {
		everywhere = "::"
	}
	config := garageConfig{
		MetadataDir: metadataDir, DataDir: dataDir,
		// LMDB, the default, can be corrupted by a power cut, and without fsync an acknowledged object can be lost.
		DBEngine: "sqlite", MetadataFsync: true, DataFsync: true,
		ReplicationFactor: spec.Replication.Factor, ConsistencyMode: spec.Replication.ConsistencyMode,
		RPCBindAddr: Address(everywhere, spec.Network.RPCBindPort), BootstrapPeers: spec.Network.BootstrapPeers,
	}
	config.S3API.BindAddr, config.S3API.Region = Address(everywhere, spec.S3API.BindPort), spec.S3API.Region
	config.Admin.BindAddr = Address(everywhere, spec.Admin.BindPort)
	return config
}

// Address joins a host and a port.
func Address(host string, port int32) string { return net.JoinHostPort(host, fmt.Sprint(port)) }
