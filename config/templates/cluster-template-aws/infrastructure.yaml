apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  region: ${AWS_REGION}
  sshKeyName: ${AWS_SSH_KEY_NAME}
  # Nodes join through port 9345 of the endpoint, which they reach through the NAT gateways.
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
    additionalListeners:
      - {port: 9345, protocol: TCP}
    ingressRules:
      - {description: Kubernetes API, protocol: tcp, fromPort: 6443, toPort: 6443, cidrBlocks: [0.0.0.0/0]}
      - {description: RKE2 supervisor, protocol: tcp, fromPort: 9345, toPort: 9345, natGatewaysIPsSource: true}
  network:
    additionalControlPlaneIngressRules:
      - description: RKE2 supervisor
        protocol: tcp
        fromPort: 9345
        toPort: 9345
        sourceSecurityGroupRoles: [apiserver-lb, controlplane, node]
    cni:
      cniIngressRules:
        - {description: Canal VXLAN, protocol: udp, fromPort: 8472, toPort: 8472}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: ${CLUSTER_NAME}
spec:
  template:
    spec:
      ami:
        id: ${AWS_AMI_ID}
      instanceType: ${AWS_CONTROL_PLANE_MACHINE_TYPE:=t3.large}
      iamInstanceProfile: control-plane.cluster-api-provider-aws.sigs.k8s.io
      sshKeyName: ${AWS_SSH_KEY_NAME}
      rootVolume:
        size: 40
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: ${CLUSTER_NAME}-worker
spec:
  template:
    spec:
      ami:
        id: ${AWS_AMI_ID}
      instanceType: ${AWS_NODE_MACHINE_TYPE:=t3.large}
      iamInstanceProfile: nodes.cluster-api-provider-aws.sigs.k8s.io
      sshKeyName: ${AWS_SSH_KEY_NAME}
      rootVolume:
        size: 40
