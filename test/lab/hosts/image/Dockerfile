# A host of the lab: Debian with systemd, containerd and cloud-init. It also serves as the load balancer.
ARG BASE
FROM $BASE
COPY boot crictl /usr/local/sbin/
COPY containerd.toml /etc/containerd/config.toml
COPY cloud.cfg /etc/cloud/cloud.cfg.d/90-lab.cfg
COPY haproxy.cfg /usr/local/etc/haproxy/haproxy.cfg
COPY lab-journal.service lab-watch.service /etc/systemd/system/
COPY prepare /
RUN sh /prepare && rm /prepare
ENV container=docker PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
ENTRYPOINT ["/usr/local/sbin/boot"]
