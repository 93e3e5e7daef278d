#!/bin/sh
# Installs the lab's stand-in for RKE2 from a tarball. It takes the variables of RKE2's installer, and starts nothing.
set -eu

fatal() {
	echo "[ERROR] $*" >&2
	exit 1
}

case $(uname -m) in
aarch64) arch=arm64 ;;
*) arch=amd64 ;;
esac
tarball=rke2.linux-$arch.tar.gz
checksums=sha256sum-$arch.txt
prefix=${INSTALL_RKE2_TAR_PREFIX:-/usr/local}

case ${INSTALL_RKE2_TYPE:-server} in
server | agent) ;;
*) fatal "INSTALL_RKE2_TYPE is neither server nor agent" ;;
esac

from=${INSTALL_RKE2_ARTIFACT_PATH:-}
if [ -z "$from" ]; then
	[ -n "${INSTALL_RKE2_VERSION:-}" ] || fatal "the lab has no channels: set INSTALL_RKE2_VERSION"
	from=$(mktemp -d)
	trap 'rm -rf "$from"' EXIT
	release=${INSTALL_RKE2_ARTIFACT_URL:-https://github.com/rancher/rke2/releases/download}/$INSTALL_RKE2_VERSION
	for file in "$checksums" "$tarball"; do
		curl -sSfL -o "$from/$file" "$release/$file" || fatal "cannot download $release/$file"
	done
fi
(cd "$from" && grep " $tarball\$" "$checksums" | sha256sum --check --status) || fatal "$from has no $tarball that matches $checksums"

if [ -e "$from/rke2-images.linux-$arch.tar.gz" ]; then
	images=${INSTALL_RKE2_AGENT_IMAGES_DIR:-/var/lib/rancher/rke2/agent/images}
	mkdir -p "$images"
	cp "$from/rke2-images.linux-$arch.tar.gz" "$images"
fi

mkdir -p "$prefix"
tar -xzf "$from/$tarball" -C "$prefix"
if [ "$prefix" != /usr/local ]; then
	sed -i "s|/usr/local|$prefix|" "$prefix"/lib/systemd/system/rke2-*.service
	mv "$prefix"/lib/systemd/system/rke2-*.service /etc/systemd/system
fi
[ -n "${INSTALL_RKE2_SKIP_RELOAD:-}" ] || systemctl daemon-reload
