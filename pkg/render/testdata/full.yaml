# A control plane that sets every field which reaches a node, and the objects that it names.
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: RKE2ControlPlane
metadata: {name: edge, namespace: shop}
spec:
  version: v1.34.3+rke2r1
  manifestsConfigMapReference: {name: addons}
  preRKE2Commands:
    - export https_proxy=http://proxy.test:3128
    - echo "{{ ds.meta_data["local_hostname"] }}" >/etc/site/name
  postRKE2Commands: ["docker inspect -f '{{.State}}' \"${#HOME}\""]
  files:
    - {path: /etc/motd, content: welcome, owner: "ops:adm", permissions: "640"}
    - {path: /etc/site/exact, content: bm8gbmV3bGluZQ==, encoding: base64}
    - {path: /etc/site/count.sh, content: 'echo "${#HOME}"', permissions: "0755"}
    - {path: /etc/site/password, permissions: "0600", contentFrom: {secret: {name: site, key: password}}}
    - {path: /etc/site/host, contentFrom: {configMap: {name: site, key: host}}}
  privateRegistriesConfig:
    mirrors:
      "*": {}
      docker.io: {endpoint: ["https://a.test"], rewrite: {"^(.*)$": "hub/$1"}}
    configs:
      a.test: {authSecret: {name: login}, tls: {tlsConfigSecret: {name: mutual}}}
      b.test:5000: {authSecret: {name: bearer}, tls: {tlsConfigSecret: {name: authority}}}
      c.test: {tls: {insecureSkipVerify: true}}
  agentConfig:
    dataDir: /data/rke2
    nodeLabels: [zone=07]
    nodeTaints: ["edge=yes:NoSchedule"]
    ntp: {servers: [time.test]}
    cisProfile: cis
    containerRuntimeEndpoint: unix:///run/cri.sock
    snapshotter: native
    protectKernelDefaults: true
    enableContainerdSElinux: true
    systemDefaultRegistry: a.test
    kubeletPath: /usr/bin/kubelet
    runtimeImage: a.test/runtime
    podSecurityAdmissionConfigFile: /etc/site/psa.yaml
    loadBalancerPort: 7444
    airGapped: true
    airGappedChecksum: 0123456789ABCDEF0123456789abcdef0123456789abcdef0123456789abcdef
    resolvConf: {name: site}
    imageCredentialProviderConfigMap: {name: site}
    kubelet: {extraArgs: ["provider-id=metal3://{{ ds.meta_data.uuid }}"]}
    kubeProxy: {extraArgs: [v=1], extraEnv: {B: "2", A: "1"}, extraMounts: {/a: /b}, overrideImage: a.test/proxy}
    extraConfig: {debug: true, kubelet-arg+: [max-pods=50]}
  serverConfig:
    bindAddress: "::"
    advertiseAddress: 192.0.2.7
    tlsSan: [edge.test]
    serviceNodePortRange: 31000-32000
    clusterDNS: 10.43.0.2
    clusterDomain: edge.local
    cni: calico
    cniMultusEnable: true
    ingressController: [none]
    pauseImage: a.test/pause
    embeddedRegistry: true
    supervisorMetrics: false
    auditPolicySecret: {name: site}
    cloudProviderName: external
    cloudProviderConfigMap: {name: site}
    secretsEncryption: {provider: aescbc, encryptionKeySecret: {name: site}}
    externalDatastoreSecret: {name: datastore}
    disableComponents: {kubernetesComponents: [scheduler, kubeProxy, cloudController], pluginComponents: [rke2-coredns]}
    kubeAPIServer: {extraArgs: [v=2], extraEnv: {API: "1"}, extraMounts: {/api: /api}, overrideImage: a.test/api}
    kubeControllerManager: {extraArgs: [v=3], extraEnv: {KCM: "1"}, extraMounts: {/kcm: /kcm}, overrideImage: a.test/kcm}
    kubeScheduler: {extraArgs: [v=4], extraEnv: {KS: "1"}, extraMounts: {/ks: /ks}, overrideImage: a.test/ks}
    cloudControllerManager: {extraEnv: {CCM: "1"}, extraMounts: {/ccm: /ccm}}
    extraConfig: {debug: false, etcd-s3-timeout: 5m, etcd-s3-retention: 9}
    etcd:
      exposeMetrics: true
      customConfig: {extraArgs: [log-level=warn], extraEnv: {ETCD: "1"}, extraMounts: {/e: /e}, overrideImage: a.test/etcd}
      backupConfig:
        disableAutomaticSnapshots: false
        snapshotName: hourly
        scheduleCron: "0 * * * *"
        retention: "24"
        directory: /backup
        s3: {endpoint: s3.test, bucket: b, region: r, folder: f, s3CredentialSecret: {name: site}, endpointCAsecret: {name: site}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: addons}
data:
  alerts.yaml: "summary: '{{ $labels.node }} is down'"
---
apiVersion: v1
kind: ConfigMap
metadata: {name: site}
data:
  host: "{{ ds.meta_data.local_hostname }}"
  resolv.conf: nameserver 192.0.2.53
  credential-config.yaml: "providers: []"
  credential-provider-binaries: /usr/libexec/providers
  cloud-config: "[Global]"
---
apiVersion: v1
kind: Secret
metadata: {name: site}
stringData:
  password: hush{{ 1 }}
  audit-policy.yaml: "rules: [] # hush"
  encryptionKey: hush-0123456789abcdef0123456789a
  aws_access_key_id: hush-id
  aws_secret_access_key: hush{%key
  ca.pem: hush s3 authority
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {username: hush-user, password: 'hush{{ ds.meta_data.uuid }}"#'}
---
apiVersion: v1
kind: Secret
metadata: {name: bearer}
stringData: {identity-token: hush-token}
---
apiVersion: v1
kind: Secret
metadata: {name: mutual}
stringData: {ca.crt: hush authority a, tls.crt: hush certificate, tls.key: hush key}
---
apiVersion: v1
kind: Secret
metadata: {name: authority}
stringData: {ca.crt: hush authority b}
---
apiVersion: v1
kind: Secret
metadata: {name: datastore}
stringData: {endpoint: "postgres://rke2:hush@db.test/edge", ca.pem: hush db authority, cert.pem: hush db certificate, key.pem: hush db key}
