# `tilt up` runs Drover in the lab, and restarts its managers on every save.
# `tilt up -- --target=kind` deploys the image to the current kind cluster, where Cluster API must be installed.

config.define_string("target", usage = "lab (the default) or kind")
target = config.parse().get("target", "lab")

sources = ["main.go", "go.mod", "go.sum", "bootstrap", "controlplane", "pkg"]
not_compiled = ["**/*_test.go", "**/testdata"]

def run_in_lab():
    local_resource("prepare", "make build release tools")
    local_resource(
        "lab",
        serve_cmd = ["bin/lab", "serve"],
        readiness_probe = probe(period_secs = 2, timeout_secs = 10, exec = exec_action(["bin/lab", "status"])),
        resource_deps = ["prepare"],
    )
    local_resource(
        "managers",
        "make build && bin/lab restart",
        deps = sources,
        ignore = not_compiled,
        resource_deps = ["lab"],
    )

def run_in_kind():
    watch_file("config")
    local("make release RELEASE=.tiltbuild VERSION=v1.0.99", quiet = True)
    custom_build("localhost/drover", "make image IMAGE=$EXPECTED_REF VERSION=v1.0.99", deps = sources, ignore = not_compiled)
    for provider in ["bootstrap", "control-plane"]:
        components = ".tiltbuild/%s-rke2/v1.0.99/%s-components.yaml" % (provider, provider)
        k8s_yaml(local(["go", "-C", "test", "tool", "clusterctl", "generate", "yaml", "--from", os.path.abspath(components)], quiet = True))

if target == "lab":
    run_in_lab()
elif target == "kind":
    run_in_kind()
else:
    fail("--target is %s: it must be lab or kind" % target)
