# Without these entries, Rancher Prime sets the providers back to its own version of CAPRKE2, and looks for the image in
# its own registry. Turtles reads only the version out of each URL.
apiVersion: turtles-capi.cattle.io/v1alpha1
kind: ClusterctlConfig
metadata:
  name: clusterctl-config
  namespace: cattle-turtles-system
spec:
  providers:
    - name: rke2
      type: BootstrapProvider
      url: https://drover.invalid/@VERSION@/bootstrap-components.yaml
    - name: rke2
      type: ControlPlaneProvider
      url: https://drover.invalid/@VERSION@/control-plane-components.yaml
  images:
    - name: bootstrap-rke2
      repository: @REPOSITORY@
    - name: control-plane-rke2
      repository: @REPOSITORY@
