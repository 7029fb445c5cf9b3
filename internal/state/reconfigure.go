package state

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

func (in inputs) Apply(args builtin.ApplyArgs) (*op.Change, error) {
	return in.reconfigure(jsontext.Value(args.Config))
}

func (in inputs) reconfigure(stored jsontext.Value) (*op.Change, error) {
	now := in.s.Config
	next, err := in.s.compile(stored)
	if err == nil {
		err = now.MayBecome(next)
	}
	if err != nil {
		return nil, op.Invalid("config", errors.New(op.Abbreviate(err.Error(), 2000)))
	}
	if bytes.Equal(now.Stored, next.Stored) {
		return nil, action.Because(action.Duplicate, "this configuration is in force already")
	}
	return &op.Change{Config: &op.Reconfiguration{Before: now.Stored, After: next.Stored, Tightens: now.TightenedBy(next)}, Affects: now.AffectedBy(next)}, nil
}

func (in inputs) RaiseLimit(args builtin.RaiseArgs) (*op.Change, error) {
	tool := in.s.Config.Tools[args.Tool]
	if tool == nil || !in.s.followed(in.by) && !in.s.Permits(Principal{Run: in.s.taskOf(in.by)}, tool) {
		return nil, action.Because(action.NotPermitted, "tool: you have no tool named %q", args.Tool)
	}
	var per op.Duration
	if args.Per != "" && args.Per != "each" {
		if err := per.UnmarshalText([]byte(args.Per)); err != nil {
			return nil, op.Invalid("per", err)
		}
	}
	var matches []op.Limit
	for _, l := range tool.Limits {
		same, err := withCap(l.Limit, args.From)
		if err == nil && same == l.Limit && (args.Per == "" || per == l.Per) && (args.By == "" || args.By == l.By || args.By == "all" && l.By == "") && !slices.Contains(matches, same) {
			matches = append(matches, same)
		}
	}
	if len(matches) != 1 {
		return nil, op.Invalid("from", fmt.Errorf("%s of %s match; give the cap that the denial named, with per and by if need be", op.Count(len(matches), "limit", "limits"), tool.Name))
	}
	raised, err := withCap(matches[0], args.To)
	if err == nil && (!raised.Measures(matches[0]) || raised.Cap() <= matches[0].Cap()) {
		err = errors.New("must be above the present limit, in the same currency")
	}
	if err != nil {
		return nil, op.Invalid("to", err)
	}
	stored, err := in.s.Config.WithLimit(tool, matches[0], raised)
	if err != nil {
		return nil, err
	}
	return in.reconfigure(stored)
}

func withCap(l op.Limit, text string) (_ op.Limit, err error) {
	switch {
	case l.Count > 0:
		if !new(strict.Report).Root().Decode(jsontext.Value(text), &l.Count) {
			err = errors.New("write a whole number")
		}
	case l.Each.IsZero():
		l.Total, err = money.ParseText(text)
	default:
		l.Each, err = money.ParseText(text)
	}
	return l, err
}
