package rail

import (
	"context"
	"fmt"

	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
)

var _ connector.Onlooker = (*link)(nil)

func (l *link) Foresee(ctx context.Context, q *connector.Question) (*op.Foresight, error) {
	reply, err := l.look(ctx, Foresights, q)
	if err == nil && reply.Foresight == nil {
		err = fmt.Errorf("the rail at %s gave no answer", l.url)
	}
	return reply.Foresight, err
}

func (l *link) Survey(ctx context.Context, q *connector.Question) (*op.Survey, error) {
	reply, err := l.look(ctx, Surveys, q)
	if err == nil && reply.Survey == nil {
		err = fmt.Errorf("the rail at %s gave no answer", l.url)
	}
	return reply.Survey, err
}

// look first brings the rail up to date, since it answers with the connector's settings as it has them.
func (l *link) look(ctx context.Context, route string, q *connector.Question) (Reply, error) {
	if err := l.CatchUp(ctx); err != nil && !announcingRecovery(err) {
		return Reply{}, err
	}
	reply, err := l.post(ctx, route, q)
	if err != nil {
		return Reply{}, err
	}
	if reply.Reason != nil {
		return Reply{}, reply.Reason
	}
	return *reply, nil
}
