package client_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/countersign-gate/countersign/client"
)

// An agent proposes a payment, and waits to learn what becomes of it.
func Example() {
	ctx := context.Background()
	agent, err := client.WithToken(os.Getenv("COUNTERSIGN_URL"), os.Getenv("COUNTERSIGN_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	payment := `{"iban":"DE89370400440532013000","amount":"2350.00","currency":"EUR","invoice":"INV-3317"}`
	action, err := agent.CallOnce(ctx, "pay", []byte(payment), "pay INV-3317")
	if err == nil && action.Pending() {
		action, err = agent.Action(ctx, action.ID, time.Minute)
	}
	switch {
	case err != nil:
		log.Fatal(err)
	case action.Stopped():
		fmt.Println("not paid:", action.Reason.Message)
	default:
		fmt.Println(action.State, action.URL)
	}
}

// A workload starts a task, and hands its token to an agent.
func ExampleClient_StartTask() {
	key, err := client.KeyFile(os.Getenv("COUNTERSIGN_KEY"))
	if err != nil {
		log.Fatal(err)
	}
	starter, err := client.WithKey(os.Getenv("COUNTERSIGN_URL"), key)
	if err != nil {
		log.Fatal(err)
	}
	grant, err := starter.StartTask(context.Background(), client.TaskRequest{Role: "payables", TTL: "10m"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("COUNTERSIGN_TOKEN=" + grant.Token)
}
