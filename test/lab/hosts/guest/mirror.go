package main

import (
	"net/http"
	"os"
	"path"
	"strings"
	"time"

	"github.com/drover-capi/drover/test/lab/control"
)

// mirror answers for RKE2's installer and releases, and as a registry in which only an image's last name counts.
func mirror() error {
	files := os.DirFS(control.GuestMirror)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, path.Join("releases", control.Release, "install.sh"))
	})
	mux.HandleFunc("GET /rancher/rke2/releases/download/{file...}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, path.Join("releases", r.PathValue("file")))
	})
	mux.HandleFunc("GET /v2/", func(w http.ResponseWriter, r *http.Request) {
		kind, reference := path.Dir(r.URL.Path), path.Base(r.URL.Path)
		if path.Base(kind) == "manifests" {
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		}
		if !strings.HasPrefix(reference, "sha256:") {
			reference = path.Base(path.Dir(kind))
		}
		http.ServeFileFS(w, r, files, path.Join("images", reference))
	})
	server := &http.Server{Addr: ":443", Handler: mux, ReadHeaderTimeout: time.Minute}
	return server.ListenAndServeTLS(path.Join(control.GuestMirror, "tls.crt"), path.Join(control.GuestMirror, "tls.key"))
}
