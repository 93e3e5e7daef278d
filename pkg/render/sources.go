package render

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The annotations of a bootstrap data Secret.
const (
	// SourcesAnnotation holds a digest of each object that the data was rendered from.
	SourcesAnnotation = "rke2.bootstrap.cluster.x-k8s.io/sources"
	// VersionAnnotation holds the RKE2 version that the data installs.
	VersionAnnotation = "rke2.bootstrap.cluster.x-k8s.io/version"
	// JoinHostAnnotation holds the server that the data joins. It is empty for a founder.
	JoinHostAnnotation = "rke2.bootstrap.cluster.x-k8s.io/join-host"
)

// The keys of a bootstrap data Secret.
const (
	DataKey   = "value"
	FormatKey = "format"
)

// LogSecretName names the Secret whose DataKey holds the last lines that an RKE2Config's host has reported.
func LogSecretName(config string) string { return config + "-boot-log" }

// source is what a node took from one object.
type source struct {
	Ref

	// Keys are the keys that matter, present or not. None means all.
	Keys   []string `json:"keys,omitempty"`
	Digest string   `json:"digest"`

	data map[string][]byte
}

func (b *builder) sources() []source {
	sources := make([]source, 0, len(b.objects))
	for _, o := range b.objects {
		s := source{Ref: o.Ref, data: o.data}
		if !o.whole {
			s.Keys = slices.Sorted(maps.Keys(o.asked))
		}
		sources = append(sources, s)
	}
	slices.SortFunc(sources, func(a, b source) int { return strings.Compare(a.String(), b.String()) })
	return sources
}

// present returns the keys that matter and exist.
func (s source) present() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.data)), func(key string) bool {
		return len(s.Keys) > 0 && !slices.Contains(s.Keys, key)
	})
}

func (s source) size() (total int) {
	for _, key := range s.present() {
		total += len(s.data[key])
	}
	return total
}

// digest hashes the keys that matter. It is an HMAC keyed with the bootstrap data, so that whoever sees only the
// annotation cannot use it to test guesses at a password.
func (s source) digest(bootstrapData []byte) string {
	mac := hmac.New(sha256.New, bootstrapData)
	for _, key := range s.present() {
		mac.Write(fmt.Appendf(nil, "%q %d ", key, len(s.data[key])))
		mac.Write(s.data[key])
	}
	return hex.EncodeToString(mac.Sum(nil))
}

// Sources returns the value of SourcesAnnotation.
func (r Result) Sources() (string, error) {
	sources := slices.Clone(r.sources)
	for i := range sources {
		sources[i].Digest = sources[i].digest(r.Data)
	}
	text, err := json.Marshal(sources)
	return string(text), err
}

// Changed returns the objects that would now give a node something else than its bootstrap data holds,
// deleted ones included. Known is false for data without a record, such as CAPRKE2's.
func Changed(ctx context.Context, bootstrapData *corev1.Secret, lookup Lookup) (changed []Ref, known bool, err error) {
	record, known := bootstrapData.Annotations[SourcesAnnotation]
	if !known {
		return nil, false, nil
	}
	var sources []source
	if err := json.Unmarshal([]byte(record), &sources); err != nil {
		return nil, false, fmt.Errorf("annotation %s of Secret %s: %w", SourcesAnnotation, bootstrapData.Name, err)
	}
	for _, s := range sources {
		var found bool
		if s.data, found, err = lookup(ctx, s.Ref); err != nil {
			return nil, false, fmt.Errorf("reading %s: %w", s.Ref, err)
		}
		if !found || s.digest(bootstrapData.Data[DataKey]) != s.Digest {
			changed = append(changed, s.Ref)
		}
	}
	return changed, true, nil
}
