// Usage: shop URL API_KEY. Calls hotrow through the generated client, and prints what it has decoded.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"net/http"
	"os"

	api "github.com/GIT_USER_ID/GIT_REPO_ID" // The generator's default name for the module.
)

type shop struct {
	ctx   context.Context
	stock *api.StockAPIService
}

func main() {
	config := api.NewConfiguration()
	config.Servers = api.ServerConfigurations{{URL: os.Args[1]}}
	client := api.NewAPIClient(config)
	ctx := context.WithValue(context.Background(), api.ContextAccessToken, os.Args[2])
	shop{ctx, client.StockAPI}.sell()

	job := must(client.JobsAPI.ListJobs(ctx).Execute()).Jobs[0]
	fmt.Printf("job %s: has run %t\n", job.Name, job.LastRun.Get() != nil)
	var added api.Added
	check(json.Unmarshal([]byte(`{"counted": true, "later": 1}`), &added))
	fmt.Printf("a later release's field: counted %t\n", added.Counted)
}

func (s shop) sell() {
	level := must(s.stock.GetLevels(s.ctx, "products").Key([]string{"7"}).Execute()).Levels[0]
	fmt.Printf("level %.0f\n", level.GetAvailable())

	large := api.Key{Int64: api.PtrInt64(math.MaxInt64)}
	parts := []api.KeyPart{{Int64: api.PtrInt64(7)}, {String: api.PtrString("M")}}
	show(must(s.order("products", "integer", api.Key{Int64: api.PtrInt64(7)}, 2)))
	show(must(s.order("products", "large", large, 2)))
	show(must(s.order("coupons", "string", api.Key{String: api.PtrString("WELCOME")}, 2)))
	show(must(s.order("variants", "composite", api.Key{ArrayOfKeyPart: &parts}, 2)))

	soldOut := s.refusal(large, 4)
	shortage := soldOut.Items[0]
	fmt.Printf("%d %s: %.0f of %s left\n", soldOut.Status, soldOut.Code, shortage.Available, toJSON(shortage.Key))
	unknown := s.refusal(api.Key{Int64: api.PtrInt64(8)}, 1)
	fmt.Printf("%d %s: %s\n", unknown.Status, unknown.Code, toJSON(unknown.Keys[0]))

	release := api.ReleaseRequest{Id: api.Id{String: api.PtrString("integer")}}
	show(must(s.stock.Release(s.ctx, "products").ReleaseRequest(release).Execute()))
	for _, event := range must(s.stock.GetStockEvents(s.ctx, "products").Execute()).Events {
		fmt.Printf("event %s: %s %s\n", event.Id, event.Type, toJSON(event.Data.Items[0].Key))
	}
}

func (s shop) order(pool, id string, key api.Key, quantity int64) (*api.Reservation, *http.Response, error) {
	request := api.ReserveRequest{Id: api.Id{String: &id}, Items: []api.LineRequest{{Key: &key, Quantity: &quantity}}}
	return s.stock.Reserve(s.ctx, pool).ReserveRequest(request).Execute()
}

func (s shop) refusal(key api.Key, quantity int64) api.Problem {
	_, _, err := s.order("products", "refused", key, quantity)
	var refused *api.GenericOpenAPIError
	if !errors.As(err, &refused) || refused.Model() == nil {
		log.Fatalf("expected a problem, but the error is %v", err)
	}
	return refused.Model().(api.Problem)
}

func show(order *api.Reservation) {
	line := order.Items[0]
	fmt.Printf("order %s: %s %d of %s\n", order.Id, order.State, line.Quantity, toJSON(line.Key))
}

func toJSON(value any) []byte {
	text, err := json.Marshal(value)
	check(err)
	return text
}

func must[T any](answer T, _ *http.Response, err error) T {
	check(err)
	return answer
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
