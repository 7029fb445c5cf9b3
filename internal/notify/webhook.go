package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/visible"
)

// webhook posts every notice, signed as Standard Webhooks 1.0.0 says.
type webhook struct {
	endpoint string
	key      []byte
}

type webhookPayload struct {
	Type      string      `json:"type"`
	Timestamp time.Time   `json:"timestamp"`
	Data      webhookData `json:"data"`
}

type webhookData struct {
	Gate    string          `json:"gate"`
	Console string          `json:"console"`
	Notices []notice.Notice `json:"notices"`
}

type reportPayload struct {
	Type      string     `json:"type"`
	Timestamp time.Time  `json:"timestamp"`
	Data      reportData `json:"data"`
}

type reportData struct {
	Action      string `json:"action"`
	Attribution string `json:"attribution"`
	Title       string `json:"title"`
	Text        string `json:"text"`
}

func openWebhook(channel notice.Channel, reveal revealer) (webhook, error) {
	if _, err := origin.Parse(channel.Endpoint); err != nil {
		return webhook{}, fmt.Errorf("endpoint: %w", err)
	}
	secret, err := revealKey("secret", channel.Secret, reveal)
	if err != nil {
		return webhook{}, err
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(secret), "whsec_"))
	if err != nil || len(key) < 24 || len(key) > 64 {
		return webhook{}, errors.New(`the signing secret must be 24 to 64 bytes in base64; make one with: echo "whsec_$(openssl rand -base64 32)"`)
	}
	return webhook{channel.Endpoint, key}, nil
}

func (w webhook) send(ctx context.Context, b batch) error {
	notices := slices.Clone(b.notices)
	for i := range notices {
		n := &notices[i]
		n.Time, n.Tool, n.Text = n.Time.UTC(), clip(visible.Text(n.Tool), maxNameBytes), clip(visible.Text(n.Text), 4*maxTextBytes)
	}
	return postSigned(ctx, w, webhookPayload{"countersign.notices", notices[len(notices)-1].Time, webhookData{b.gate, b.console, notices}}, b.now)
}

func (w webhook) report(ctx context.Context, r Report) error {
	return postSigned(ctx, w, reportPayload{"countersign.report", r.Time.UTC(), reportData{r.Action, r.attribution(), r.Title, r.Text}}, r.Time)
}

func postSigned[Payload any](ctx context.Context, w webhook, payload Payload, now time.Time) error {
	body, err := json.Marshal(payload)
	if err != nil {
		return fmt.Errorf("the message cannot be written: %w", err)
	}
	digest := sha256.Sum256(body) // so that a retry has the same id
	id, timestamp := fmt.Sprintf("msg_%x", digest[:16]), strconv.FormatInt(now.Unix(), 10)
	header := http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {w.sign(id, timestamp, body)}}
	return post(ctx, w.endpoint, header, body, now)
}

func (w webhook) sign(id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, w.key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
