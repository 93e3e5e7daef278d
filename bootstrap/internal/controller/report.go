package controller

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	bootstrapv1 "github.com/drover-capi/drover/bootstrap/api/v1beta2"
	"github.com/drover-capi/drover/pkg/pki"
	"github.com/drover-capi/drover/pkg/render"
	"github.com/drover-capi/drover/pkg/userdata"
)

// A host that fails to join says why in a Secret of the workload cluster. Its credential is a client certificate that
// may patch that Secret alone. A bootstrap token would not do, since RKE2 lets any of those join.

const (
	// reportKey, in the Secret of the data, names the report's Secret, Role, RoleBinding and user while they are needed.
	reportKey = "report"
	// reportLifetime is how long a host may report. It leaves time for bare metal to be provisioned.
	reportLifetime = 24 * time.Hour
	readEvery      = 10 * time.Second
	maxLog         = 8 << 10
)

// newReport returns a report and its name, or nil where the CAs that it needs are not at hand.
func (r *reconciler) newReport(ctx context.Context, s *subject) (*userdata.Report, string, error) {
	cas, err := r.readCAs(ctx, s, []pki.Purpose{pki.ServerCA, pki.ClientCA})
	if _, missing := errors.AsType[*waitError](err); missing {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	name := "drover-report-" + strings.ToLower(rand.Text()[:16])
	credential, err := cas[pki.ClientCA].IssueClientFor(reportLifetime, pkix.Name{CommonName: name}, time.Now())
	if err != nil {
		return nil, "", err
	}
	target := url.URL{
		Scheme: "https", Host: s.cluster.Spec.ControlPlaneEndpoint.String(),
		Path: "/api/v1/namespaces/kube-system/secrets/" + name,
	}
	return &userdata.Report{
		URL: target.String(), CA: cas[pki.ServerCA].Cert, Credential: slices.Concat(credential.Cert, credential.Key),
	}, name, nil
}

// followReport shows what a Machine's host has reported, or that it is silent. Trouble with the workload cluster is
// only logged, since a report is a hint.
func (r *reconciler) followReport(ctx context.Context, j *joining) error {
	if !j.owner.pool && !j.over && !conditions.Has(j.config, bootstrapv1.BootstrapFailedCondition) {
		set(j.config, bootstrapv1.BootstrapFailedCondition, metav1.ConditionUnknown, bootstrapv1.NoReportReason, silence(j))
	}
	name := string(j.data.Data[reportKey])
	if name == "" {
		return nil
	}
	workload, err := j.workload()
	if expired := time.Since(j.data.CreationTimestamp.Time) > reportLifetime; j.over || expired {
		if err == nil {
			err = closeReport(ctx, workload, name)
		}
		if err == nil || expired {
			delete(j.data.Data, reportKey)
		} else {
			ctrl.LoggerFrom(ctx).Info("Cannot delete the host's report from the workload cluster", "err", err)
			j.again = append(j.again, renewEvery)
		}
		return nil
	}
	var report *corev1.Secret
	if err == nil {
		report, err = openReport(ctx, workload, name, j.owner.name)
	}
	j.again = append(j.again, readEvery)
	if err != nil {
		ctrl.LoggerFrom(ctx).Info("Cannot reach the host's report in the workload cluster", "err", err)
		return nil
	}
	log := report.Data[userdata.ReportLogKey]
	log = log[max(0, len(log)-maxLog):]
	cause := diagnose(string(report.Data[userdata.ReportCauseKey]), string(log), j.owner.server)
	if cause == "" {
		set(j.config, bootstrapv1.BootstrapFailedCondition, metav1.ConditionUnknown, bootstrapv1.NoReportReason, silence(j))
	} else {
		set(j.config, bootstrapv1.BootstrapFailedCondition, metav1.ConditionTrue, bootstrapv1.BootstrapFailedReason,
			fmt.Sprintf("%s; see `drover logs %s -n %s`", cause, j.owner.name, j.config.Namespace))
	}
	return r.storeLog(ctx, j, log)
}

func silence(j *joining) string {
	since := conditions.GetLastTransitionTime(j.config, bootstrapv1.DataSecretAvailableCondition)
	return fmt.Sprintf("No failure reported since %s: on the host, look in /var/log/cloud-init-output.log "+
		"and `journalctl -u rke2-install -u %s`", since.UTC().Format(time.RFC3339), unitOf(j.owner.server))
}

// openReport returns the report's Secret, and creates it if it is missing. The Role and RoleBinding are created first,
// so that the Secret's existence proves theirs.
func openReport(ctx context.Context, workload kubernetes.Interface, name, machine string) (*corev1.Secret, error) {
	secrets, rbac := workload.CoreV1().Secrets(metav1.NamespaceSystem), workload.RbacV1()
	report, err := secrets.Get(ctx, name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return report, err
	}
	meta := metav1.ObjectMeta{
		Name:        name,
		Annotations: map[string]string{"kubernetes.io/description": "Boot report of Machine " + machine},
	}
	_, roleErr := rbac.Roles(metav1.NamespaceSystem).Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{name}, Verbs: []string{"patch"},
	}}}, metav1.CreateOptions{})
	_, bindingErr := rbac.RoleBindings(metav1.NamespaceSystem).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: name}},
	}, metav1.CreateOptions{})
	if err := errors.Join(client.IgnoreAlreadyExists(roleErr), client.IgnoreAlreadyExists(bindingErr)); err != nil {
		return nil, err
	}
	return secrets.Create(ctx, &corev1.Secret{ObjectMeta: meta}, metav1.CreateOptions{})
}

func closeReport(ctx context.Context, workload kubernetes.Interface, name string) error {
	for _, remove := range []func(context.Context, string, metav1.DeleteOptions) error{
		workload.RbacV1().RoleBindings(metav1.NamespaceSystem).Delete,
		workload.RbacV1().Roles(metav1.NamespaceSystem).Delete,
		workload.CoreV1().Secrets(metav1.NamespaceSystem).Delete,
	} {
		if err := remove(ctx, name, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// storeLog copies the log to the management cluster, so that `drover logs` needs no access to the workload cluster.
func (r *reconciler) storeLog(ctx context.Context, j *joining, log []byte) error {
	if len(log) == 0 {
		return nil
	}
	name := render.LogSecretName(j.config.Name)
	stored, err := r.secret(ctx, j.config.Namespace, name)
	if err != nil ||
		stored != nil && (!metav1.IsControlledBy(stored, j.config) || bytes.Equal(stored.Data[render.DataKey], log)) {
		return err
	}
	return r.store(ctx, pki.ClusterSecret(client.ObjectKeyFromObject(j.cluster), name, controllerRef(j.config),
		map[string][]byte{render.DataKey: log}), stored)
}

// deleteLog deletes the copy of a log. A host that is only slow sends one too, which must not outlast its join.
func (r *reconciler) deleteLog(ctx context.Context, config *bootstrapv1.RKE2Config) error {
	stored, err := r.secret(ctx, config.Namespace, render.LogSecretName(config.Name))
	if stored == nil || !metav1.IsControlledBy(stored, config) {
		return err
	}
	return client.IgnoreNotFound(r.cached.Delete(ctx, stored))
}
