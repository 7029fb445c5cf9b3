package client

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// A Key makes SSHSIG signatures, in wire format.
type Key interface {
	Sign(ctx context.Context, namespace string, message []byte) ([]byte, error)
}

// KeyFile returns the SSH key at path. A plain private key is used in process.
// A security key, a key with a passphrase, and the public half of a key in
// ssh-agent are handed to ssh-keygen, which asks for the touch or the passphrase.
func KeyFile(path string) (Key, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if signer, err := ssh.ParsePrivateKey(content); err == nil {
		return SignerKey(signer), nil
	}
	return keygenKey(path), nil
}

// SignerKey returns the Key that signs with signer.
func SignerKey(signer ssh.Signer) Key { return signerKey{signer} }

type signerKey struct{ signer ssh.Signer }

func (k signerKey) Sign(_ context.Context, namespace string, message []byte) ([]byte, error) {
	signed, err := sshsig.Sign(bytes.NewReader(message), k.signer, sshsig.HashSHA512, namespace)
	if err != nil {
		return nil, err
	}
	return signed.Marshal(), nil
}

type keygenKey string

func (path keygenKey) Sign(ctx context.Context, namespace string, message []byte) ([]byte, error) {
	// The message goes in a file: with it on standard input, ssh-keygen would not ask the terminal for a passphrase or PIN.
	dir, err := os.MkdirTemp("", "countersign")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := dir + "/message"
	if err := os.WriteFile(file, message, 0o600); err != nil {
		return nil, err
	}
	keygen := exec.CommandContext(ctx, "ssh-keygen", "-q", "-Y", "sign", "-f", string(path), "-n", namespace, file)
	keygen.Stdin, keygen.Stderr = os.Stdin, os.Stderr
	if err := keygen.Run(); err != nil {
		return nil, fmt.Errorf("ssh-keygen could not sign with %s; it must be an SSH key, or the public half of one in ssh-agent: %w", string(path), err)
	}
	armored, err := os.ReadFile(file + ".sig")
	if err != nil {
		return nil, err
	}
	signed, err := sshsig.Unarmor(armored)
	if err != nil {
		return nil, err
	}
	return signed.Marshal(), nil
}
