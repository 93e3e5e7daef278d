package etcd

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

// part is one reply of a snapshot, which holds "db".
const part = "\x00\x00\x00\x00\x04" + "\x1a\x02db"

func TestAStreamEndsWellOnlyOnEtcdsWord(t *testing.T) {
	status := func(code, text string) http.Header { return http.Header{"Grpc-Status": {code}, "Grpc-Message": {text}} }
	for name, tc := range map[string]struct {
		body, problem   string
		header, trailer http.Header
	}{
		"whole":                 {body: part + part, trailer: status("0", "")},
		"without a status":      {body: part, problem: "without a status"},
		"failed after a part":   {body: part, trailer: status("13", "100%25 full"), problem: "100% full"},
		"refused at once":       {header: status("14", "etcdserver: no leader"), problem: "no leader"},
		"cut within a length":   {body: part + part[:3], trailer: status("0", ""), problem: "unexpected EOF"},
		"cut after a length":    {body: part + part[:5], trailer: status("0", ""), problem: "unexpected EOF"},
		"with an absurd length": {body: "\x00\xff\xff\xff\xff", problem: "too long"},
		"compressed":            {body: "\x01" + part[1:], problem: "compressed"},
	} {
		t.Run(name, func(t *testing.T) {
			response := &http.Response{Body: io.NopCloser(strings.NewReader(tc.body)), Header: tc.header, Trailer: tc.trailer}
			read, err := io.ReadAll(&stream{parts: replies{response}})
			if g := NewWithT(t); tc.problem == "" {
				g.Expect(string(read), err).To(Equal("dbdb"))
			} else {
				g.Expect(err).To(MatchError(ContainSubstring(tc.problem)))
			}
		})
	}
}

func TestAStreamWaitsForItsReaderButNotForASilentMember(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		body, member := io.Pipe()
		go func() { _, _ = io.WriteString(member, part+part) }()
		s := &stream{parts: replies{&http.Response{Body: body}}, abort: func() { _ = body.Close() }}

		into := make([]byte, 2)
		g.Expect(s.Read(into)).To(Equal(2))
		time.Sleep(2 * longestSilence)
		g.Expect(s.Read(into)).To(Equal(2))

		asked := time.Now()
		g.Expect(s.Read(into)).Error().To(MatchError(errSilent))
		g.Expect(time.Since(asked)).To(Equal(longestSilence))
	})
}
