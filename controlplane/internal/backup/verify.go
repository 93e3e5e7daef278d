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

// UnusableError says why a snapshot can never be restored. Any other error may pass.
type UnusableError string

func (e UnusableError) Error() string { return string(e) }

// Prepare verifies a snapshot, and returns the name under which RKE2 is to restore it. A compressed one is stored again
// unpacked, because some releases of RKE2 cannot restore an archive that they have downloaded.
func (b *Bucket) Prepare(ctx context.Context, name, token string) (string, error) {
	plain, compressed := strings.CutSuffix(name, ".zip")
	if err := b.verify(ctx, name, token); err != nil || !compressed {
		return name, err
	}
	plain = "drover-unpacked-" + plain
	return plain, b.read(ctx, name, func(content io.Reader) error { return b.Save(ctx, plain, content, token) })
}

// verify reads a snapshot through, and checks that RKE2 could restore it with the cluster's token.
func (b *Bucket) verify(ctx context.Context, name, token string) error {
	return b.read(ctx, name, func(content io.Reader) error {
		if _, err := io.Copy(io.Discard, newJudge(content, token)); err != nil {
			return UnusableError(err.Error())
		}
		return nil
	})
}

// read passes on a snapshot's content, unpacked. A failure of the store comes before whatever it has caused.
func (b *Bucket) read(ctx context.Context, name string, use func(io.Reader) error) error {
	info, err := b.client.StatObject(ctx, b.name, b.key(name), minio.StatObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return UnusableError(fmt.Sprintf("bucket %s holds no %s", b.name, b.key(name)))
	} else if err != nil {
		return fmt.Errorf("looking in bucket %s: %w", b.name, storeError(err))
	}
	object := &chunks{ctx: ctx, bucket: b, key: b.key(name), size: info.Size}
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

// mostBytes is far beyond any etcd, and keeps an archive that unpacks without end from running for ever.
const mostBytes = 128 << 30

// verifyingReader passes a snapshot on, and ends with an error in place of io.EOF unless it was whole and is this cluster's.
// A snapshot is a database followed by its SHA-256.
type verifyingReader struct {
	source io.Reader
	size   int64
	sum    hash.Hash
	// unhashed is the end of what has passed, which may turn out to be the checksum.
	unhashed []byte
	// key is that of the data which only the cluster's token decrypts. It is shorter than a checksum, so it cannot hide
	// between two reads.
	key   []byte
	found bool
}

func newJudge(source io.Reader, token string) *verifyingReader {
	return &verifyingReader{source: source, sum: sha256.New(), key: []byte("/bootstrap/" + rke2.TokenHash(token))}
}

func (j *verifyingReader) Read(into []byte) (int, error) {
	const mostAtOnce = 1 << 20
	n, err := j.source.Read(into[:min(len(into), mostAtOnce)])
	j.size += int64(n)
	j.unhashed = append(j.unhashed, into[:n]...)
	j.found = j.found || bytes.Contains(j.unhashed, j.key)
	if surplus := len(j.unhashed) - sha256.Size; surplus > 0 {
		j.sum.Write(j.unhashed[:surplus])
		j.unhashed = j.unhashed[:copy(j.unhashed, j.unhashed[surplus:])]
	}
	switch {
	case j.size > mostBytes:
		return n, fmt.Errorf("the snapshot is larger than %d GiB", mostBytes>>30)
	case errors.Is(err, io.ErrUnexpectedEOF):
		// An uploader would take that for the end.
		return n, errors.New("the snapshot is cut short")
	case err != io.EOF: // A wrapped one is a failure.
		return n, err
	case !bytes.Equal(j.sum.Sum(nil), j.unhashed):
		return n, errors.New("the snapshot is corrupt: it does not end with its own SHA-256")
	case !j.found:
		return n, errors.New("the snapshot was not made with the token in the cluster's Secret")
	}
	return n, io.EOF
}
