package diff

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodewhy/nodewhy/cli/internal/node"
)

// FromNode asks a node's agent for its snapshot. A user who may not do that gets what the Node itself shows.
func FromNode(ctx context.Context, asker node.Asker, name string) (Input, error) {
	snapshot, err := asker.Facts(ctx, name)
	switch {
	case err == nil:
		return Input{Snapshot: snapshot}, nil
	case errors.Is(err, node.ErrNoSuchNode):
		return Input{}, fmt.Errorf("%w, and no such file", err)
	case !apierrors.IsForbidden(err):
		return Input{}, fmt.Errorf("no snapshot of %s: %w", name, err)
	}
	n, noNode := asker.Get(ctx, name)
	if noNode != nil {
		return Input{}, noNode
	}
	snapshot = node.Published(n)
	snapshot.Time = asker.Client.Now()
	return Input{Snapshot: snapshot, Report: node.FromConditions(n, nil, snapshot.Time).Report, Partial: node.OnlyPublished(err)}, nil
}
