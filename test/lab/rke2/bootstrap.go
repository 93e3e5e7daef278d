package rke2

import (
	"encoding/json"

	"github.com/drover-capi/drover/test/lab/certs"
)

// bootstrapData is the form in which RKE2 hands a cluster's secrets to a joining server.
type bootstrapData map[string]bootstrapFile

type bootstrapFile struct{ Content []byte }

const bootstrapServiceKey = "ServiceKey"

// bootstrapNames holds the name of each CA's certificate. That of its key ends in "Key".
var bootstrapNames = map[string]string{
	serverCA: "ServerCA", clientCA: "ClientCA", etcdCA: "ETCDServerCA", peerCA: "ETCDPeerCA",
}

// MarshalJSON writes the secrets as bootstrapData.
func (s *secrets) MarshalJSON() ([]byte, error) {
	data := bootstrapData{bootstrapServiceKey: {s.ServiceKey}}
	for ca, name := range bootstrapNames {
		data[name], data[name+"Key"] = bootstrapFile{s.CAs[ca].Cert}, bootstrapFile{s.CAs[ca].Key}
	}
	return json.Marshal(data)
}

// UnmarshalJSON reads bootstrapData.
func (s *secrets) UnmarshalJSON(text []byte) error {
	var data bootstrapData
	if err := json.Unmarshal(text, &data); err != nil {
		return err
	}
	s.CAs, s.ServiceKey = map[string]certs.Pair{}, data[bootstrapServiceKey].Content
	for ca, name := range bootstrapNames {
		s.CAs[ca] = certs.Pair{Cert: data[name].Content, Key: data[name+"Key"].Content}
	}
	return nil
}
