package v1beta2

// File is a file to write on the node.
type File struct {
	// path is where the file goes.
	// +required
	Path string `json:"path"`

	// owner is written user:group. The default is root:root.
	// +optional
	Owner string `json:"owner,omitempty"`

	// permissions is the mode in octal. The default is "0644", or "0600" for content from a Secret, for
	// registries.yaml and in config.yaml.d.
	// +optional
	Permissions string `json:"permissions,omitempty"`

	// encoding says how the content is packed. Without it, the content is plain text.
	// +optional
	Encoding Encoding `json:"encoding,omitempty"`

	// content is what the file holds.
	// +optional
	Content string `json:"content,omitempty"`

	// contentFrom takes the content from a Secret or a ConfigMap, as it is when the bootstrap data is rendered.
	// +optional
	ContentFrom *FileSource `json:"contentFrom,omitempty"`
}

// Encoding is a way of packing a file's content.
//
// +kubebuilder:validation:Enum=base64;gzip;gzip+base64
type Encoding string

// The encodings of a file's content.
const (
	Base64     Encoding = "base64"
	Gzip       Encoding = "gzip"
	GzipBase64 Encoding = "gzip+base64"
)

// FileSource is the object that holds a file's content.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.secret) && has(self.configMap))",message="set secret or configMap, not both"
type FileSource struct {
	// secret selects a key of a Secret.
	// +optional
	Secret *KeyReference `json:"secret,omitempty"`

	// configMap selects a key of a ConfigMap.
	// +optional
	ConfigMap *KeyReference `json:"configMap,omitempty"`
}

// KeyReference selects one key of a Secret or a ConfigMap.
type KeyReference struct {
	// name is the object's name.
	// +required
	Name string `json:"name"`

	// namespace is the object's namespace. The default is that of the referring object.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// key is the entry to read.
	// +required
	Key string `json:"key"`
}
