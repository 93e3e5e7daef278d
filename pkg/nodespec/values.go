package nodespec

import (
	"cmp"
	"maps"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"
	"github.com/robfig/cron/v3"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	controlplanev1 "github.com/drover-capi/drover/controlplane/api/v1beta2"
	"github.com/drover-capi/drover/pkg/internal/jinja"
	"github.com/drover-capi/drover/pkg/internal/nodefield"
	"github.com/drover-capi/drover/pkg/rke2"
)

// The rules in this file find values that render, but that RKE2 or the kubelet cannot use.

// known is false for a value that is unset, or that cloud-init or clusterctl has yet to fill in.
func known(value string) bool {
	return value != "" && !strings.Contains(value, "${") && !jinja.Parse(value).Expands()
}

// eachItem checks each item of a list. Like the kubelet, it also splits values at commas.
func (f *findings) eachItem(values []string, at *field.Path, problem func(string) string) {
	for i, value := range values {
		for item := range strings.SplitSeq(value, ",") {
			if why := problem(item); why != "" && known(value) {
				f.harm(at.Index(i), "the kubelet will not start with %q: %s", item, why)
			}
		}
	}
}

func pairProblem(pair string) string {
	key, value, _ := strings.Cut(pair, "=")
	if len(validation.IsQualifiedName(strings.TrimSpace(key)))+
		len(validation.IsValidLabelValue(strings.TrimSpace(value))) > 0 {
		return "it is not key=value, by the rules for a label"
	}
	return ""
}

// kubeletLabels are those in Kubernetes' own domains that a kubelet may set, besides two whole subdomains.
var kubeletLabels = []string{
	corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelInstanceType,
	corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaZone,
	corev1.LabelFailureDomainBetaRegion, "beta.kubernetes.io/os", "beta.kubernetes.io/arch",
}

func labelProblem(label string) string {
	key, _, _ := strings.Cut(label, "=")
	domain, _, prefixed := strings.Cut(key, "/")
	within := func(parent string) bool { return prefixed && strings.HasSuffix("."+domain, "."+parent) }
	allowed := within("kubelet.kubernetes.io") || within("node.kubernetes.io") || slices.Contains(kubeletLabels, key)
	if (within("kubernetes.io") || within("k8s.io")) && !allowed {
		return "it may not set labels in that domain, so put this one on the Machine"
	}
	return pairProblem(label)
}

func taintProblem(taint string) string {
	pair, effect, _ := strings.Cut(taint, ":")
	effects := []corev1.TaintEffect{
		corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute,
	}
	if !slices.Contains(effects, corev1.TaintEffect(effect)) {
		return "a taint ends in :NoSchedule, :PreferNoSchedule or :NoExecute"
	}
	return pairProblem(pair)
}

func (f *findings) extraConfig(extra map[string]apiextensionsv1.JSON, at *field.Path) {
	_, errs := nodefield.Options(extra, at)
	f.errs = append(f.errs, errs...)
	for _, key := range slices.Sorted(maps.Keys(extra)) {
		refused := slices.ContainsFunc(errs, func(err *field.Error) bool { return err.Field == at.Key(key).String() })
		if !refused && !rke2.IsOption(strings.TrimSuffix(key, "+")) {
			f.warn(at.Key(key), "is not an option of RKE2 v1.36, which skips those that it does not know")
		}
	}
}

func (f *findings) backup(backup *controlplanev1.EtcdBackupConfig, at *field.Path) {
	if _, err := cron.ParseStandard(schedule(backup.ScheduleCron)); err != nil && known(backup.ScheduleCron) {
		f.harm(at.Child("scheduleCron"), "%q is not a cron expression, so RKE2 takes no snapshots", backup.ScheduleCron)
	}
	if _, err := strconv.ParseInt(backup.Retention, 0, 64); err != nil && known(backup.Retention) {
		f.harm(at.Child("retention"), "%q is not a number, so RKE2 will not start", backup.Retention)
	}
	s3, at := backup.S3, at.Child("s3")
	if s3 == nil {
		return
	}
	if strings.Contains(strings.TrimSuffix(s3.Endpoint, "/"), "/") {
		f.harm(at.Child("endpoint"), "takes a host and a port, with no scheme or path, so no snapshot can be uploaded")
	}
	if s3utils.CheckValidBucketName(s3.Bucket) != nil && known(s3.Bucket) {
		f.harm(at.Child("bucket"), "%q is not a bucket's name, so no snapshot can be uploaded", s3.Bucket)
	}
	if !VerifiesS3(s3) {
		f.harm(at.Child("enforceSslVerify"), "is not set, so a cluster that did not verify the endpoint's certificate "+
			"from its start sends its snapshots without verifying it")
	}
	f.reference(s3.S3CredentialSecret, "Secret", at.Child("s3CredentialSecret"))
	f.reference(s3.EndpointCASecret, "Secret", at.Child("endpointCAsecret"))
}

// schedule drops a leading time zone from a cron expression. Only the server can look the zone up, and the parser
// panics if nothing follows it.
func schedule(text string) string {
	if strings.HasPrefix(text, "TZ=") || strings.HasPrefix(text, "CRON_TZ=") {
		_, text, _ = strings.Cut(text, " ")
		return schedule(text)
	}
	return text
}

// filePath finds a file that would take the place of a folder which every node needs.
func (f *findings) filePath(name, dataDir string, at *field.Path) {
	name, dataDir = path.Join("/", name), path.Join("/", cmp.Or(dataDir, rke2.DefaultDataDir))
	for _, folder := range []string{
		rke2.ConfigFile + ".d", dataDir + "/server/manifests", dataDir + "/server/tls", dataDir + "/agent",
		"/etc/cluster-api", "/run/cluster-api", "/etc/systemd/system", rke2.ArtifactDir,
	} {
		if strings.HasPrefix(folder+"/", name+"/") {
			f.harm(at, "%q is a folder that Drover or RKE2 uses, so the node will not start", name)
			return
		}
	}
}

var hostName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*\.?$`)

// NamesNoHost reports whether an address is neither a host's name nor an IP address. It may yet be a placeholder.
func NamesNoHost(address string) bool {
	_, err := netip.ParseAddr(strings.Trim(address, "[]"))
	return err != nil && known(address) && !hostName.MatchString(address)
}

// ValidateRegistrationAddress refuses an address that is not just a host.
func ValidateRegistrationAddress(address string, at *field.Path) field.ErrorList {
	if err := rke2.CheckHost(address); err != nil && known(address) {
		return field.ErrorList{field.Invalid(at, address, err.Error())}
	}
	return nil
}
