package broker

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestHedgeEndsWithItsContextThoughTheAnswerComesJustThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for range 100 { // The answer may also win.
			ctx, cancel := context.WithCancel(t.Context())
			began := time.Now()
			_, err := hedge(ctx, func(context.Context) (int, error) {
				cancel()
				return 1, nil
			}, nil)
			if err != nil && !errors.Is(err, context.Canceled) || time.Since(began) > 0 {
				t.Fatalf("it returned %v after %v", err, time.Since(began))
			}
		}
	})
}
