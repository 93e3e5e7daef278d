package backup

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/drover-capi/drover/pkg/rke2"
)

// UnusableError says why a snapshot can never be restored. Any other error may be temporary.
type UnusableError string

func (e UnusableError) Error() string { return string(e) }

// verify reads a snapshot through, and checks that RKE2 could restore it with the cluster's token.
func (b *Bucket) verify(ctx context.Context, name, token string) error {
	return b.read(ctx, name, func(content io.Reader) error {
		if _, err := io.Copy(io.Discard, newVerifyingReader(content, token)); err != nil {
			return UnusableError(err.Error())
		}
		return nil
	})
}

// read calls use with a snapshot's unpacked content. If the store fails, it returns that error and not the one that it
// caused in use.
func (b *Bucket) read(ctx context.Context, name string, use func(io.Reader) error) error {
	info, err := b.stat(ctx, name)
	if err != nil {
		return err
	}
	object := &chunks{ctx: ctx, bucket: b, key: info.Key, size: info.Size}
	if strings.HasSuffix(name, ".zip") {
		err = readZip(object, use)
	} else {
		err = use(io.NewSectionReader(object, 0, info.Size))
	}
	if object.failure != nil {
		return fmt.Errorf("reading from bucket %s: %w", b.name, object.failure)
	}
	return err
}

func readZip(object *chunks, use func(io.Reader) error) error {
	archive, err := zip.NewReader(object, object.size)
	if err != nil {
		return UnusableError(err.Error())
	}
	if len(archive.File) != 1 {
		return UnusableError(fmt.Sprintf("the archive holds %d files, not one", len(archive.File)))
	}
	file, err := archive.File[0].Open()
	if err != nil {
		return UnusableError(err.Error())
	}
	defer file.Close()
	return use(file)
}

// chunks reads an object a part at a time, so that a zip reader's small reads do not each become a request. It keeps
// the store's failures apart from faults of the content.
type chunks struct {
	ctx    context.Context //nolint:containedctx // ReadAt takes none.
	bucket *Bucket
	key    string
	size   int64

	start   int64
	chunk   bytes.Buffer
	failure error
}

func (c *chunks) ReadAt(into []byte, at int64) (n int, err error) {
	for n < len(into) {
		next := at + int64(n)
		if next < 0 || next >= c.size {
			return n, io.EOF
		}
		if next < c.start || next >= c.start+int64(c.chunk.Len()) {
			if c.failure = storeError(c.fetch(next)); c.failure != nil {
				return n, c.failure
			}
		}
		n += copy(into[n:], c.chunk.Bytes()[next-c.start:])
	}
	return n, nil
}

func (c *chunks) fetch(start int64) error {
	length := min(partSize/2, c.size-start)
	var options minio.GetObjectOptions
	if err := options.SetRange(start, start+length-1); err != nil {
		return err
	}
	body, _, _, err := minio.Core{Client: c.bucket.client}.GetObject(c.ctx, c.bucket.name, c.key, options)
	if err != nil {
		return err
	}
	defer body.Close()
	c.start = start
	c.chunk.Reset()
	c.chunk.Grow(int(length) + bytes.MinRead)
	_, err = io.CopyN(&c.chunk, body, length)
	return err
}

// maxBytes is far beyond any etcd, and keeps an archive that unpacks without end from running for ever.
const maxBytes = 128 << 30

// verifyingReader reads a snapshot, and ends with an error in place of io.EOF unless the snapshot is complete and is
// this cluster's. A snapshot is a database followed by its SHA-256.
type verifyingReader struct {
	source io.Reader
	size   int64
	sum    hash.Hash
	// unhashed holds the last bytes read, which may turn out to be the checksum.
	unhashed []byte
	// key is the etcd key of the bootstrap data that only the cluster's token decrypts. It is shorter than unhashed, so
	// it is found even if it spans two reads.
	key   []byte
	found bool
}

// newVerifyingReader accepts any cluster's snapshot if the token is empty.
func newVerifyingReader(source io.Reader, token string) *verifyingReader {
	return &verifyingReader{
		source: source, sum: sha256.New(), key: []byte("/bootstrap/" + rke2.TokenHash(token)), found: token == "",
	}
}

func (r *verifyingReader) Read(into []byte) (int, error) {
	const maxAtOnce = 1 << 20
	n, err := r.source.Read(into[:min(len(into), maxAtOnce)])
	r.size += int64(n)
	r.unhashed = append(r.unhashed, into[:n]...)
	r.found = r.found || bytes.Contains(r.unhashed, r.key)
	if surplus := len(r.unhashed) - sha256.Size; surplus > 0 {
		r.sum.Write(r.unhashed[:surplus])
		r.unhashed = r.unhashed[:copy(r.unhashed, r.unhashed[surplus:])]
	}
	switch {
	case r.size > maxBytes:
		return n, fmt.Errorf("the snapshot is larger than %d GiB", maxBytes>>30)
	case errors.Is(err, io.ErrUnexpectedEOF):
		// The uploader would mistake ErrUnexpectedEOF for the normal end.
		return n, errors.New("the snapshot is cut short")
	case err != io.EOF: // A wrapped one is a failure.
		return n, err
	case !bytes.Equal(r.sum.Sum(nil), r.unhashed):
		return n, errors.New("the snapshot is corrupt: it does not end with its own SHA-256")
	case !r.found:
		return n, errors.New("the snapshot was not made with the token in the cluster's Secret")
	}
	return n, io.EOF
}
