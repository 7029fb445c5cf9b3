package connector

import (
	"fmt"

	"github.com/countersign-gate/countersign/internal/action"
)

// UUIDOf derives a UUID from text, marked with the version that an upstream expects.
func UUIDOf(version byte, text string) string {
	sum := action.Sum([]byte(text))
	sum[6], sum[8] = sum[6]&0x0f|version<<4, sum[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}
