package signature

import (
	"bytes"
	"crypto/rsa"
	"errors"
	"fmt"
	"strings"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// SSHSIG namespaces. They keep a sign-in from ever passing as an approval.
const (
	StatementNamespace = "countersign-statement"
	SignInNamespace    = "countersign-sign-in"
)

// SignInMessage is what a key signs to get a token. Naming the host that was
// dialled stops one gate from passing the answer on to another.
func SignInMessage(host, challenge string) []byte { return []byte(host + "\n" + challenge + "\n") }

// An SSHKey is a public key that is strong enough to enrol.
type SSHKey struct{ public ssh.PublicKey }

// Fingerprint returns the key's name, as `ssh-keygen -l` prints it.
func (k SSHKey) Fingerprint() string { return ssh.FingerprintSHA256(k.public) }

// Hardware reports whether the key is of a type that lives in a security key and needs a touch.
func (k SSHKey) Hardware() bool { return strings.HasPrefix(k.public.Type(), "sk-") }

// IsZero reports whether no key has been read into k.
func (k SSHKey) IsZero() bool { return k.public == nil }

// MarshalText returns the key as a .pub file has it, without a comment.
func (k SSHKey) MarshalText() ([]byte, error) {
	return bytes.TrimSpace(ssh.MarshalAuthorizedKey(k.public)), nil
}

// UnmarshalText reads the line of a .pub file.
func (k *SSHKey) UnmarshalText(text []byte) error {
	public, _, options, rest, err := ssh.ParseAuthorizedKey(text)
	if err != nil || len(options) > 0 || len(bytes.TrimSpace(rest)) > 0 {
		return errors.New("not an SSH public key; paste the one line of a .pub file, such as `ssh-ed25519 AAAA…`")
	}
	switch public.Type() {
	case ssh.KeyAlgoED25519, ssh.KeyAlgoSKED25519, ssh.KeyAlgoSKECDSA256, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521:
	case ssh.KeyAlgoRSA:
		if public.(ssh.CryptoPublicKey).CryptoPublicKey().(*rsa.PublicKey).N.BitLen() < 2048 {
			return errors.New("an RSA key needs at least 2048 bits; make a new one with `ssh-keygen -t ed25519-sk`")
		}
	default:
		return fmt.Errorf("keys of type %s are not accepted; use an Ed25519, ECDSA or RSA key", public.Type())
	}
	k.public = public
	return nil
}

// VerifySSH checks an SSHSIG signature, in wire format, and returns the
// fingerprint of the key that made it. Whether that key counts is for the caller to say.
func VerifySSH(namespace string, message, sshSignature []byte) (fingerprint string, err error) {
	parsed, err := sshsig.ParseSignature(sshSignature)
	if err != nil {
		return "", fmt.Errorf("not an SSH signature: %w", err)
	}
	if parsed.Signature.Format == ssh.KeyAlgoRSA {
		return "", errors.New("RSA signatures over SHA-1 are not accepted")
	}
	if err := sshsig.Verify(bytes.NewReader(message), parsed, parsed.PublicKey, parsed.HashAlgorithm, namespace); err != nil {
		return "", fmt.Errorf("the signature does not verify: %w", err)
	}
	return ssh.FingerprintSHA256(parsed.PublicKey), nil
}
