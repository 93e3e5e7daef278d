package backup

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	. "github.com/onsi/gomega"
)

// The key is "/bootstrap/" and the first twelve digits of `printf secret | sha256sum`.
const token, bootstrapKey = "secret", "/bootstrap/2bb80d537b1d"

func sealed(database []byte) []byte {
	sum := sha256.Sum256(database)
	return slices.Concat(database, sum[:])
}

func TestJudge(t *testing.T) {
	whole := sealed(slices.Concat(make([]byte, 4000), []byte(bootstrapKey), make([]byte, 73)))
	flipped := slices.Clone(whole)
	flipped[17] ^= 1
	for _, c := range []struct {
		name, token string
		content     []byte
		end         error
		want        string
	}{
		{"whole", token, whole, io.EOF, ""},
		{"token in the secure format", "K10abc::server:secret\n", whole, io.EOF, ""},
		{"another token", "other", whole, io.EOF, "not made with the token"},
		{"one bit flipped", token, flipped, io.EOF, "corrupt"},
		{"last byte missing", token, whole[:len(whole)-1], io.EOF, "corrupt"},
		{"empty", token, nil, io.EOF, "corrupt"},
		{"connection cut", token, whole, io.ErrUnexpectedEOF, "cut short"},
	} {
		for reads, wrap := range map[string]func(io.Reader) io.Reader{
			"at once": func(r io.Reader) io.Reader { return r }, "by bytes": iotest.OneByteReader, "with the end": iotest.DataErrReader,
		} {
			t.Run(c.name+" "+reads, func(t *testing.T) {
				g := NewWithT(t)
				passed, err := io.ReadAll(newVerifyingReader(wrap(io.MultiReader(bytes.NewReader(c.content), iotest.ErrReader(c.end))), c.token))
				g.Expect(bytes.Equal(passed, c.content)).To(BeTrue(), "the content was changed on its way")
				if c.want == "" {
					g.Expect(err).NotTo(HaveOccurred())
					return
				}
				g.Expect(err).To(MatchError(ContainSubstring(c.want)))
				g.Expect(errors.Is(err, io.ErrUnexpectedEOF)).To(BeFalse(), "an uploader would take it for the end")
			})
		}
	}
}
