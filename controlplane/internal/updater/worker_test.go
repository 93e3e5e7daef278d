package updater

import (
	"testing"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

func TestMovesOn(t *testing.T) {
	const upgraded = "v1.34.3+rke2r1"
	type deployment = clusterv1.MachineDeployment
	for name, tc := range map[string]struct {
		edit func(*deployment)
		want bool
	}{
		"the same template": {edit: func(*deployment) {}},
		"another version":   {edit: func(d *deployment) { d.Spec.Template.Spec.Version = upgraded }, want: true},
		"another bootstrap template": {
			edit: func(d *deployment) { d.Spec.Template.Spec.Bootstrap.ConfigRef.Name = "next" }, want: true,
		},
		"another infrastructure template": {
			edit: func(d *deployment) { d.Spec.Template.Spec.InfrastructureRef.Name = "next" }, want: true,
		},
		"another version, paused by the field": {edit: func(d *deployment) {
			d.Spec.Template.Spec.Version, d.Spec.Paused = upgraded, new(true)
		}},
		"another version, paused by the annotation": {edit: func(d *deployment) {
			d.Spec.Template.Spec.Version, d.Annotations = upgraded, map[string]string{clusterv1.PausedAnnotation: ""}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var d deployment
			tc.edit(&d)
			if got := movesOn(&clusterv1.MachineSet{}, &d); got != tc.want {
				t.Errorf("movesOn() = %t, want %t", got, tc.want)
			}
		})
	}
}
