# Sends the cluster the last lines of this host's logs, with the cause of a failure if one is given.
send() {
  log=$({
    tail -n 30 /var/log/cloud-init-output.log
    journalctl -q -o cat -n 30 -u rke2-install -u rke2-server -u rke2-agent
  } | tail -c 8192 | base64 -w0)
  printf '{"data":{"log":"%s"%s}}' "$log" "$1" |
    curl -sf --noproxy '*' --max-time 5 --retry 2 --cacert "$pem-ca.pem" --cert "$pem.pem" -X PATCH \
      -H 'Content-Type: application/merge-patch+json' --data-binary @- "$url"
}
if [ $# = 1 ]; then
  send ",\"cause\":\"$(printf %s "$1" | base64 -w0)\""
  exit 0
fi
# RKE2 may also retry for ever without failing, so its log is sent for the first hour of a start.
round=0
while [ $((round += 1)) -le 360 ] && sleep 10 && [ ! -e /etc/cluster-api/bootstrap-success.complete ]; do
  send ""
done
