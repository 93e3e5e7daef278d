#!/bin/sh
# Meets the host requirements of RKE2's CIS profile.
set -eu

getent group etcd >/dev/null || groupadd --system etcd
getent passwd etcd >/dev/null || useradd --system --gid etcd --no-create-home --shell /sbin/nologin etcd

for prefix in "${INSTALL_RKE2_TAR_PREFIX:-/usr/local}" /opt/rke2 /usr; do
  settings=$prefix/share/rke2/rke2-cis-sysctl.conf
  if [ -f "$settings" ]; then
    mkdir -p /etc/sysctl.d
    cp "$settings" /etc/sysctl.d/90-rke2-cis.conf
    sysctl -p /etc/sysctl.d/90-rke2-cis.conf
    exit 0
  fi
done
echo "The RKE2 installation has no rke2-cis-sysctl.conf" >&2
exit 1
