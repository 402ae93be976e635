package workload

import (
	"cmp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
)

const (
	configFile = "garage.toml"
	// nameHashLength is the number of hex digits of a hash that go into an object's name.
	nameHashLength = 10
	// snapshotInterval is the time between two snapshots of a storage node's metadata. Garage keeps the last two.
	snapshotInterval = "6h"
)

// Credentials are the secrets that all of a cluster's nodes are configured with.
type Credentials struct {
	RPCSecret    string
	AdminToken   string
	MetricsToken string
}

// Config is the configuration of one revision of a pod.
type Config struct {
	// Name is the name of the Secret and, for a pool, of the ConfigMap.
	Name string
	// SecretData includes the admin token, so the operator can call a pod that started before the token changed.
	SecretData map[string][]byte
	// ConfigMapData is set only for a pool.
	ConfigMapData map[string]string
}

// garageConfig is the content of garage.toml.
type garageConfig struct {
	MetadataDir       string `toml:"metadata_dir"`
	DataDir           string `toml:"data_dir"`
	DBEngine          string `toml:"db_engine"`
	MetadataFsync     bool   `toml:"metadata_fsync"`
	SnapshotsDir      string `toml:"metadata_snapshots_dir,omitempty"`
	SnapshotInterval  string `toml:"metadata_auto_snapshot_interval,omitempty"`
	DataFsync         bool   `toml:"data_fsync"`
	ReplicationFactor int32  `toml:"replication_factor"`
	ConsistencyMode   string `toml:"consistency_mode"`
	RPCBindAddr       string `toml:"rpc_bind_addr"`
	RPCPublicAddr     string `toml:"rpc_public_addr,omitempty"`
	RPCSecret         string `toml:"rpc_secret,omitempty"`
	S3API             struct {
		BindAddr string `toml:"api_bind_addr"`
		Region   string `toml:"s3_region"`
	} `toml:"s3_api"`
	Admin struct {
		BindAddr     string `toml:"api_bind_addr"`
		Token        string `toml:"admin_token,omitempty"`
		MetricsToken string `toml:"metrics_token,omitempty"`
	} `toml:"admin"`
}

// Config returns the configuration of a member outside a pool. By default the member advertises the IP of
// its Service. That address outlives the pod, so peers reconnect after a restart without the operator's help.
func (m Member) Config(cluster *v1beta2.GarageCluster, credentials Credentials, serviceIP string) (Config, error) {
	config := commonConfig(cluster, serviceIP)
	config.RPCPublicAddr = cmp.Or(m.Spec.PublicAddr, Address(serviceIP, cluster.Spec.Network.RPCBindPort))
	config.RPCSecret = credentials.RPCSecret
	config.Admin.Token = credentials.AdminToken
	config.Admin.MetricsToken = credentials.MetricsToken
	if m.Tier == TierGateway {
		// A gateway stores no blocks, but it restarts only if it finds the marker file in its data directory.
		config.DataDir = metadataDir + "/data"
		// The storage nodes have all of a gateway's metadata.
		config.SnapshotsDir = ""
		config.SnapshotInterval = ""
	}
	text, err := toml.Marshal(config)
	if err != nil {
		return Config{}, err
	}

	data := credentials.secretData()
	data[configFile] = text
	return Config{Name: m.Name + "-config-" + names.Hash(string(text))[:nameHashLength], SecretData: data}, nil
}

// PoolConfig returns the configuration that all members of a pool share. garage.toml goes into a ConfigMap,
// and the credentials into a Secret with the same name.
func PoolConfig(
	cluster *v1beta2.GarageCluster,
	pool string,
	credentials Credentials,
	serviceIP string,
) (Config, error) {
	text, err := toml.Marshal(commonConfig(cluster, serviceIP))
	if err != nil {
		return Config{}, err
	}

	hash := names.Hash(string(text), credentials.RPCSecret, credentials.AdminToken, credentials.MetricsToken)
	return Config{
		Name:          DaemonSetName(cluster.Name, pool) + "-config-" + hash[:nameHashLength],
		SecretData:    credentials.secretData(),
		ConfigMapData: map[string]string{configFile: string(text)},
	}, nil
}

func (c Credentials) secretData() map[string][]byte {
	return map[string][]byte{
		secrets.RPCSecretKey:    []byte(c.RPCSecret),
		secrets.AdminTokenKey:   []byte(c.AdminToken),
		secrets.MetricsTokenKey: []byte(c.MetricsToken),
	}
}

// commonConfig returns the settings that all of a cluster's nodes share. serviceIP may be the IP of any
// Service, and decides whether the nodes listen on IPv4 or IPv6.
func commonConfig(cluster *v1beta2.GarageCluster, serviceIP string) garageConfig {
	anyAddress := "0.0.0.0"
	if strings.Contains(serviceIP, ":") {
		anyAddress = "::"
	}

	spec := cluster.Spec
	config := garageConfig{
		MetadataDir: metadataDir,
		DataDir:     dataDir,
		// Snapshots take up to three times the size of the database, which could fill the small metadata volume.
		// Garage looks for blocks only in directories whose names are hex digits.
		SnapshotsDir:     dataDir + "/snapshots",
		SnapshotInterval: snapshotInterval,
		// A power failure can corrupt LMDB, the default engine. Without fsync it can also lose acknowledged writes.
		DBEngine:          "sqlite",
		MetadataFsync:     true,
		DataFsync:         true,
		ReplicationFactor: spec.Replication.Factor,
		ConsistencyMode:   spec.Replication.ConsistencyMode,
		RPCBindAddr:       Address(anyAddress, spec.Network.RPCBindPort),
	}
	config.S3API.BindAddr = Address(anyAddress, spec.S3API.BindPort)
	config.S3API.Region = spec.S3API.Region
	config.Admin.BindAddr = Address(anyAddress, spec.Admin.BindPort)
	return config
}
