package logs_test

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-gate/countersign/internal/logs"
)

func TestARepeatedWarningIsCountedAndHidesNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		logger := logs.Sparing(logs.Sparing(slog.New(slog.NewTextHandler(&out, nil))))
		for range 1000 {
			logger.With("a", 1).Error("disk")
			logger.Info("decision")
		}
		logger.Warn("witness")
		time.Sleep(time.Minute)
		logger.Error("disk")
		logger.Error("disk")
		for part, want := range map[string]int{"msg=disk": 12, "msg=disk left_out=990": 1, "left_out": 1, "msg=witness": 1, "msg=decision": 1000} {
			if got := strings.Count(out.String(), part); got != want {
				t.Errorf("%s: %d lines; want %d", part, got, want)
			}
		}
	})
}
