package workload

import (
	"cmp"
	"strings"

	"github.com/pelletier/go-toml/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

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
	snapshotsSubdir  = "/snapshots"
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
	Web *webConfig `toml:"s3_web,omitempty"`
}

type webConfig struct {
	BindAddr         string `toml:"bind_addr"`
	RootDomain       string `toml:"root_domain"`
	AddHostToMetrics bool   `toml:"add_host_to_metrics"`
}

// Engine returns the database engine of a cluster's nodes.
func Engine(cluster *v1beta2.GarageCluster) string {
	return cmp.Or(cluster.Spec.Database.Engine, v1beta2.DefaultEngine)
}

// Config returns the configuration of a member outside a pool. By default the member advertises the IP of
// its Service. That address outlives the pod, so peers reconnect after a restart without the operator's help.
func (m Member) Config(cluster *v1beta2.GarageCluster, credentials Credentials, rpc *corev1.Service) (Config, error) {
	config := commonConfig(cluster, rpc.Spec.ClusterIP)
	config.RPCPublicAddr = cmp.Or(m.PublicAddr(rpc), Address(rpc.Spec.ClusterIP, cluster.Spec.Network.RPCBindPort))
	config.MetadataFsync = ptr.Deref(m.Spec.Storage.MetadataFsync, config.MetadataFsync)
	config.DataFsync = ptr.Deref(m.Spec.Storage.DataFsync, config.DataFsync)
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
	config := commonConfig(cluster, serviceIP)
	// Nothing records which engine wrote a host's directories. A node with another engine would start with an empty
	// database, and delete the blocks that it finds. Each engine therefore has its own directories.
	if config.DBEngine != v1beta2.DefaultEngine {
		config.MetadataDir += "/" + config.DBEngine
		config.DataDir += "/" + config.DBEngine
		config.SnapshotsDir = config.DataDir + snapshotsSubdir
	}
	text, err := toml.Marshal(config)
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
		SnapshotsDir:     dataDir + snapshotsSubdir,
		SnapshotInterval: snapshotInterval,
		DBEngine:         Engine(cluster),
		// Without fsync, a power failure can lose acknowledged writes.
		MetadataFsync:     true,
		DataFsync:         true,
		ReplicationFactor: spec.Replication.Factor,
		ConsistencyMode:   spec.Replication.ConsistencyMode,
		RPCBindAddr:       Address(anyAddress, spec.Network.RPCBindPort),
	}
	config.S3API.BindAddr = Address(anyAddress, spec.S3API.BindPort)
	config.S3API.Region = spec.S3API.Region
	config.Admin.BindAddr = Address(anyAddress, spec.Admin.BindPort)
	if port := spec.WebPort(); port != 0 {
		config.Web = &webConfig{
			BindAddr:         Address(anyAddress, port),
			RootDomain:       cmp.Or(spec.WebAPI.RootDomain, "."+cluster.Name+"."+cluster.Namespace+".svc"),
			AddHostToMetrics: spec.WebAPI.AddHostToMetrics,
		}
	}
	return config
}
