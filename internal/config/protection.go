package config

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"strings"
	"time"

	cosignature "github.com/transparency-dev/formats/note"

	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/strict"
)

// A WitnessSpec is a C2SP witness.
type WitnessSpec struct {
	URL string `json:"url"`
	// Key verifies its cosignatures.
	Key string `json:"key"`
}

// The types of anchor.
const (
	FolderAnchor = "folder"
	S3Anchor     = "s3"
	BlobAnchor   = "azure_blob"
)

// An AnchorSpec is a store to which checkpoints are written, create-only.
type AnchorSpec struct {
	Type string `json:"type"`
	Dir  string `json:"dir,omitzero"`
	// URL is that of a bucket or a container.
	URL             string    `json:"url,omitzero"`
	Region          string    `json:"region,omitzero"`
	AccessKeyID     op.Secret `json:"access_key_id,omitzero"`
	SecretAccessKey op.Secret `json:"secret_access_key,omitzero"`
	SessionToken    op.Secret `json:"session_token,omitzero"`
	// Retain is how long S3 locks each checkpoint.
	Retain op.Duration `json:"retain,omitzero"`
	// ClientID picks a user-assigned Azure identity.
	ClientID string `json:"client_id,omitzero"`
}

func (c *compiler) protection(at strict.Place, spec *AuditSpec) {
	named := map[string]string{}
	for name, witness := range sorted(spec.Witnesses) {
		at := at.At("witnesses", name)
		checkName(at, name)
		resolveBase(at.At("url"), &witness.URL)
		if _, err := cosignature.NewVerifierForCosignatureV1(witness.Key); err != nil {
			at.At("key").Errorf("write the witness's verifier key, like witness.example+1a2b3c4d+BAbC…")
		} else {
			// The first byte is the key's type, under which one key can be written twice.
			public, _ := base64.StdEncoding.DecodeString(strings.SplitN(witness.Key, "+", 3)[2])
			if other, twice := named[string(public[1:])]; twice {
				at.At("key").Errorf("this is the key of %s too; a witness counts once", other)
			}
			named[string(public[1:])] = name
		}
		spec.Witnesses[name] = witness
	}
	if n := len(spec.Witnesses); spec.WitnessQuorum < 0 || spec.WitnessQuorum > n {
		at.At("witness_quorum").Errorf("must be from 1 to the number of witnesses, which is %d", n)
	} else if n > 0 {
		spec.WitnessQuorum = cmp.Or(spec.WitnessQuorum, n/2+1)
	}
	for name, anchor := range sorted(spec.Anchors) {
		checkName(at.At("anchors", name), name)
		anchor.resolve(at.At("anchors", name), c.dir)
		spec.Anchors[name] = anchor
	}
	for name, tool := range sorted(c.doc.Tools) {
		switch at := c.root.At("tools", name, "witnessed"); {
		case !tool.Witnessed:
		case strings.HasPrefix(tool.Use, "gate."):
			at.Errorf("the gate's own operations take effect as they are recorded, so they cannot wait for a witness; remove this")
		case len(spec.Witnesses) == 0:
			at.Errorf("there is no witness; name one under audit.witnesses")
		}
	}
}

var awsRegion = regexp.MustCompile(`^[a-z0-9-]{1,64}$`)

func (a *AnchorSpec) resolve(at strict.Place, dir string) {
	var used AnchorSpec
	var keys string
	switch a.Type {
	case FolderAnchor:
		op.ResolvePath(at.At("dir"), dir, &a.Dir)
		used, keys = AnchorSpec{Type: a.Type, Dir: a.Dir}, "dir"
	case BlobAnchor:
		resolveBase(at.At("url"), &a.URL)
		if strings.Count(a.URL, "/") < 3 && !at.At("url").Failed() {
			at.At("url").Errorf("name the container too, like https://account.blob.core.windows.net/checkpoints")
		}
		used, keys = AnchorSpec{Type: a.Type, URL: a.URL, ClientID: a.ClientID}, "url and client_id"
	case S3Anchor:
		resolveBase(at.At("url"), &a.URL)
		if !awsRegion.MatchString(a.Region) {
			at.At("region").Errorf("name the bucket's region, like eu-west-1")
		}
		if time.Duration(a.Retain) < 24*time.Hour {
			at.At("retain").Errorf("say how long nobody can delete a checkpoint: at least 1d, like 3650d")
		}
		a.AccessKeyID.Resolve(at.At("access_key_id"), dir)
		a.SecretAccessKey.Resolve(at.At("secret_access_key"), dir)
		if a.SessionToken != (op.Secret{}) {
			a.SessionToken.Resolve(at.At("session_token"), dir)
		}
		used, keys = *a, "url, region, retain, access_key_id, secret_access_key and session_token"
		used.Dir, used.ClientID = "", ""
	default:
		at.At("type").Errorf("write %s, %s or %s", FolderAnchor, S3Anchor, BlobAnchor)
		return
	}
	if used != *a {
		at.Errorf("an anchor of type %s takes only %s", a.Type, keys)
	}
}

func resolveBase(at strict.Place, url *string) {
	*url = strings.TrimSuffix(*url, "/")
	if _, err := origin.Parse(*url); err != nil {
		at.Errorf("%v", err)
	}
}
