package host

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/drover-capi/drover/pkg/render"
	"github.com/drover-capi/drover/pkg/rke2"
)

const (
	installed = "v1.34.2+rke2r1"
	patch     = "v1.34.3+rke2r1"
	minor     = "v1.35.0+rke2r1"

	binary = "/usr/local/bin/rke2"
	images = rke2.DefaultDataDir + "/agent/images/rke2-images.tar.zst"
	config = "token: s3cret\nkubelet-arg:\n- provider-id=7\n"
)

// bench is a host in a folder. Its RKE2 is a text file that holds a version, and starts unless its configuration says
// "broken". Its systemd runs the unit to its end within the call that starts it.
type bench struct {
	*Host
	Gomega

	t   *testing.T
	job Job
	// running is the version that RKE2 has started with, if it has.
	running  string
	restarts int
	// powerCut counts down the programs that run before the power fails.
	powerCut int
	wasCut   bool
}

func newBench(t *testing.T, version string) *bench {
	t.Helper()
	b := &bench{
		Gomega: NewWithT(t), t: t, running: installed, powerCut: -1,
		job: Job{ID: "1", Version: version, Etcd: true, DataDir: rke2.DefaultDataDir, Timeout: time.Second},
	}
	b.Host = &Host{Root: t.TempDir(), Exec: b.exec, Look: func(context.Context, Job) (Health, error) {
		return Health{Ready: true, Version: b.running, Heartbeat: time.Now()}, nil
	}}
	b.put(map[string]string{binary: installed, rke2.ConfigFile: config, images: "old images", "/etc/old": "old"})
	b.put(releaseIn(rke2.ArtifactDir+"/"+version, version))
	return b
}

func releaseIn(dir, version string) map[string]string {
	var tarball bytes.Buffer
	packed := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(packed)
	_ = archive.WriteHeader(&tar.Header{Name: "./bin/rke2", Size: int64(len(version))})
	_, _ = archive.Write([]byte(version))
	_, _ = archive.Close(), packed.Close()
	files := map[string]string{}
	for name, content := range map[string]string{
		tarballFile: tarball.String(), filepath.Base(images): "new images", coreImagesFile: "core images",
	} {
		files[dir+"/"+name] = content
		files[dir+"/"+checksumsFile] += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(content)), name)
	}
	return files
}

func (b *bench) put(files map[string]string) {
	for name, content := range files {
		b.Expect(b.create(name, strings.NewReader(content))).To(Succeed())
	}
}

// files returns all but the artifacts and the record.
func (b *bench) files() map[string]string {
	files := map[string]string{}
	b.Expect(filepath.WalkDir(b.Root, func(name string, entry fs.DirEntry, err error) error {
		local := strings.TrimPrefix(name, b.Root)
		if err != nil || entry.IsDir() || local == recordFile || strings.HasPrefix(local, rke2.ArtifactDir) {
			return err
		}
		content, err := os.ReadFile(name)
		files[local] = string(content)
		return err
	})).To(Succeed())
	return files
}

var errPowerCut = errors.New("the power has failed")

func (b *bench) exec(ctx context.Context, program string, args ...string) (string, error) {
	if b.powerCut--; b.powerCut == -1 {
		b.wasCut = true
		panic(errPowerCut)
	}
	switch strings.Join(args, " ") {
	case "--version":
		version, err := os.ReadFile(program)
		return "rke2 version " + string(version) + " (abc)", err
	case "start " + unitName, "restart " + unitName:
		return "", b.Work(ctx)
	case "stop rke2-server.service", "stop rke2-agent.service":
		b.running = ""
	case "start --no-block " + b.job.unit():
		if b.restarts++; !strings.Contains(b.files()[rke2.ConfigFile], "broken") {
			b.running = b.files()[binary]
		}
	case "is-active " + b.job.unit():
		if b.running == "" {
			return "", errors.New("inactive")
		}
	}
	return "", nil
}

func (b *bench) give(order Order, argument string) Answer {
	return b.giveIn(b.t.Context(), order, argument)
}

// giveIn gives an order as the manager does: again, if the pod is lost.
func (b *bench) giveIn(ctx context.Context, order Order, argument string) (answer Answer) {
	defer func() {
		if cause := recover(); cause == errPowerCut { //nolint:errorlint // It is the very value.
			answer = b.giveIn(ctx, order, argument)
		} else if cause != nil {
			panic(cause)
		}
	}()
	change, err := json.Marshal(render.Change{
		Options: []render.OptionChange{{Name: "kubelet-arg", To: json.RawMessage(`["` + argument + `"]`)}},
		Files: []render.FileChange{
			{Path: "/etc/new/file", Mode: 0o640, Content: []byte("new")}, {Path: "/etc/old", Remove: true},
		},
	})
	b.Expect(err).NotTo(HaveOccurred())
	answer, err = b.Give(ctx, order, b.job, Parcel{Program: strings.NewReader("drover"), Change: change})
	b.Expect(err).NotTo(HaveOccurred())
	return answer
}

func (b *bench) update(argument string) Answer {
	b.t.Helper()
	if answer := b.give(Prepare, argument); answer.Phase != Ready {
		return answer
	}
	b.Expect(b.restarts).To(BeZero())
	b.Expect(b.files()).To(And(HaveKeyWithValue(binary, installed), HaveKeyWithValue(rke2.ConfigFile, config)))
	var answer Answer
	// The node's health is awaited in simulated time.
	b.Poll = time.Second
	synctest.Test(b.t, func(t *testing.T) { answer = b.giveIn(t.Context(), Commit, "") })
	b.Poll = 0
	return answer
}

// Each run cuts the power before a later one of the programs that the job runs, until none is left.
func throughPowerCuts(t *testing.T, version string, run func(*bench)) {
	t.Helper()
	for cut, reached := 0, true; reached; cut++ {
		b := newBench(t, version)
		b.powerCut = cut
		run(b)
		reached = b.wasCut
	}
}

// settle does what the next boot would about a unit that the power cut kept from removing itself.
func (b *bench) settle() map[string]string {
	if b.powerCut = -1; b.exists(unitFile) {
		b.Expect(b.Work(b.t.Context())).To(Succeed())
	}
	return b.files()
}

func TestUpdate(t *testing.T) {
	throughPowerCuts(t, patch, func(b *bench) {
		b.Expect(b.update("max-pods=200")).To(Equal(Answer{Phase: Updated, Version: patch}))
		b.Expect(b.settle()).To(Equal(map[string]string{
			binary: patch, images: "new images", filepath.Dir(images) + "/" + coreImagesFile: "core images",
			rke2.ConfigFile: "kubelet-arg:\n- provider-id=7\n- max-pods=200\ntoken: s3cret\n", "/etc/new/file": "new",
		}))
		restarts := b.restarts
		b.Expect(b.give(Commit, "").Phase).To(Equal(Updated))
		b.Expect(b.restarts).To(Equal(restarts), "an order that is given again restarts nothing")
		b.Expect(os.Stat(b.path("/etc/new/file"))).To(HaveField("Mode()", fs.FileMode(0o640)))
	})
}

func TestBadUpdateUndoesItself(t *testing.T) {
	throughPowerCuts(t, patch, func(b *bench) {
		before := b.files()
		answer := b.update("broken")
		b.Expect(answer).To(And(HaveField("Phase", Undone), HaveField("Version", installed)))
		b.Expect(answer.Why).To(MatchRegexp("rke2-server.service has not started.*went back to what it had$"))
		b.Expect(b.settle()).To(Equal(before))
		b.Expect(b.running).To(Equal(installed))
	})
}

func TestOnlyAWorkerGoesBackAMinorVersion(t *testing.T) {
	for agent, left := range map[bool]string{false: minor, true: installed} {
		b := newBench(t, minor)
		b.job.Agent = agent
		b.Expect(b.update("broken")).To(And(HaveField("Phase", Undone), HaveField("Version", left)))
		b.Expect(b.files()).To(And(HaveKeyWithValue(binary, left), HaveKeyWithValue(rke2.ConfigFile, config)))
	}
}

func TestStaleHealthIsNoProof(t *testing.T) {
	var started time.Time
	for why, health := range map[string]func() Health{
		"has not reported since": func() Health { return Health{Ready: true, Version: patch, Heartbeat: started} },
		"last reported v1.34.2":  func() Health { return Health{Ready: true, Version: installed, Heartbeat: time.Now()} },
		"not ready: scheduler": func() Health {
			return Health{Ready: true, Version: patch, Heartbeat: time.Now(), Failing: []string{"scheduler"}}
		},
		"does not keep reporting": func() Health { return Health{Ready: true, Version: patch, Heartbeat: started.AddDate(3000, 0, 0)} },
	} {
		b := newBench(t, patch)
		b.Look = func(context.Context, Job) (Health, error) { return health(), nil }
		b.Expect(b.update("v=2")).To(And(HaveField("Phase", Undone), HaveField("Why", ContainSubstring(why))))
	}
}

func TestWhatCannotWorkIsRefusedBeforeAnythingStops(t *testing.T) {
	dir := rke2.ArtifactDir + "/" + patch
	for why, spoil := range map[string]func(*bench){
		"rke2-images.tar.zst does not match its checksum": func(b *bench) { b.put(map[string]string{dir + "/" + filepath.Base(images): "torn"}) },
		"does not match airGappedChecksum":                func(b *bench) { b.job.Checksum = "0123" },
		"holds v1.35.0+rke2r1, not v1.34.3+rke2r1":        func(b *bench) { b.put(releaseIn(dir, minor)) },
		"no such file":                      func(b *bench) { b.job.Version = minor },
		"cannot go from v1.34.2+rke2r1 to":  func(b *bench) { b.job.Version = "v1.33.11+rke2r1" },
		"config.yaml is not a YAML mapping": func(b *bench) { b.put(map[string]string{rke2.ConfigFile: "token: s3cret: ["}) },
		"runs from archives of images": func(b *bench) {
			b.Expect(errors.Join(b.remove(dir+"/"+filepath.Base(images)), b.remove(dir+"/"+coreImagesFile))).To(Succeed())
		},
		"cannot see its Node": func(b *bench) {
			b.job.Timeout = 0
			b.Look = func(context.Context, Job) (Health, error) { return Health{}, errors.New("refused") }
		},
	} {
		b := newBench(t, patch)
		spoil(b)
		before := b.files()
		answer := b.update("v=2")
		b.Expect(answer).To(And(HaveField("Phase", Refused), HaveField("Why", ContainSubstring(why))))
		b.Expect(answer.Why).NotTo(ContainSubstring("s3cret"))
		b.Expect(b.files()).To(Equal(before))
		b.Expect(b.restarts).To(BeZero())
	}
}

func TestDownload(t *testing.T) {
	files := releaseIn("/"+minor, minor)
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, found := files[r.URL.Path]; found {
			_, _ = w.Write([]byte(content))
		} else {
			http.NotFound(w, r)
		}
	}))
	defer mirror.Close()
	b := newBench(t, patch)
	b.job.ArtifactURL = mirror.URL
	b.Expect(b.update("v=2").Why).To(ContainSubstring("404"))
	b.job.ID, b.job.Version = "2", minor
	b.Expect(b.update("v=2").Phase).To(Equal(Updated))
	b.Expect(b.files()).To(And(HaveKeyWithValue(binary, minor), HaveKeyWithValue(images, "new images"), ContainElement("core images")))
}

func TestALateCommitRestartsNothing(t *testing.T) {
	b := newBench(t, patch)
	b.Expect(b.give(Prepare, "v=2").Phase).To(Equal(Ready))
	b.job.NotAfter = time.Now().Add(-time.Second)
	b.Expect(b.give(Commit, "")).To(And(HaveField("Phase", Ready), HaveField("Why", ContainSubstring("too late"))))
	b.Expect(b.restarts).To(BeZero())
	b.job.NotAfter = time.Now().Add(time.Hour)
	b.Expect(b.update("v=2").Phase).To(Equal(Updated))
	b.job.NotAfter = time.Now().Add(-time.Second)
	b.Expect(b.give(Commit, "").Phase).To(Equal(Updated), "a later pod still learns the result")
}

func TestDiscard(t *testing.T) {
	b := newBench(t, patch)
	before := b.files()
	b.Expect(b.give(Prepare, "v=2").Phase).To(Equal(Ready))
	b.give(Discard, "")
	b.Expect(b.give(Commit, "").Phase).To(Equal(Refused))
	b.Expect(b.files()).To(Equal(before))
}

func TestAPackagedRKE2TakesOnlyConfiguration(t *testing.T) {
	b := newBench(t, patch)
	b.put(map[string]string{packagedBinary: installed})
	b.Expect(b.remove(binary)).To(Succeed())
	b.Expect(b.give(Inspect, "")).To(And(HaveField("Phase", Refused), HaveField("Why", ContainSubstring("package manager"))))
	b.job.Version = installed
	b.Expect(b.give(Inspect, "").Phase).To(Equal(Ready))
}
