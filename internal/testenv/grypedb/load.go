package grypedb

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
)

// DirVariable names the environment variable that holds a directory for Load. Tests that need one skip without it.
const DirVariable = "ADVISORY_DIR"

// readers has a parser for each folder that Load reads. It is given a file's path within the folder.
var readers = map[string]func(name string, data []byte) ([]Record, error){
	"vunnel":   readVunnel,
	"govulndb": readGoRecord,
	"kev":      readKEV,
	"epss":     readEPSS,
	"ghsa":     readAsGitHub,
	"osv":      readAsGitHub,
	"pypa":     readAsGitHub,
}

// Load reads a directory of real advisories, which has any of these folders:
//
//	vunnel/PROVIDER/  Vunnel's results
//	govulndb/         the Go vulnerability database's OSV records
//	ghsa/ osv/ pypa/  other OSV records, as JSON or YAML
//	kev/              CISA's catalogue, as JSON
//	epss/             CSV with a header, whose first and third columns are the CVE and its score
func Load(dir string) ([]Record, error) {
	var records []Record
	files := os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		folder, within, _ := strings.Cut(name, "/")
		if err != nil || entry.IsDir() || readers[folder] == nil {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		read, err := readers[folder](within, data)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		records = append(records, read...)
		return nil
	})
	if err == nil && len(records) == 0 {
		err = errors.New("there are none")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the advisories in %s: %w", dir, err)
	}
	return records, nil
}

func readVunnel(name string, data []byte) ([]Record, error) {
	var envelope struct {
		Schema string
		Item   json.RawMessage
	}
	if err := json.Unmarshal(data, &envelope); err != nil {
		return nil, err
	}
	provider, _, _ := strings.Cut(name, "/")
	if provider != "epss" {
		return []Record{input{provider, envelope.Schema, envelope.Item}}, nil
	}
	// The builder requires all scores to have the same date.
	var score EPSS
	err := json.Unmarshal(envelope.Item, &score)
	return []Record{score}, err
}

func readGoRecord(_ string, data []byte) ([]Record, error) {
	var record json.RawMessage
	err := json.Unmarshal(data, &record)
	return []Record{input{"govulndb", osvSchema, record}}, err
}

func readKEV(_ string, data []byte) (records []Record, err error) {
	var catalogue struct{ Vulnerabilities []json.RawMessage }
	err = json.Unmarshal(data, &catalogue)
	for _, item := range catalogue.Vulnerabilities {
		records = append(records, input{"kev", kevSchema, item})
	}
	return records, err
}

func readEPSS(_ string, data []byte) (records []Record, err error) {
	rows, err := csv.NewReader(strings.NewReader(string(data))).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || len(rows[0]) < 3 {
		return nil, errors.New("expected a header with three columns")
	}
	for _, row := range rows[1:] {
		if row[2] == "" {
			continue
		}
		score, err := strconv.ParseFloat(row[2], 64)
		if err != nil {
			return nil, err
		}
		records = append(records, EPSS{CVE: row[0], Score: score})
	}
	return records, nil
}
