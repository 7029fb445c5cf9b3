// Package contract has the vault's source, and what e2e/compile-contracts.mjs makes of it.
package contract

import _ "embed" // for the compiled files

// ABI is the vault's interface, in JSON.
//
//go:embed Vault.abi
var ABI string

// Bytecode deploys a vault. It is in hexadecimal, and ends in a line break.
//
//go:embed Vault.bin
var Bytecode string
