#include "app/http/query.hpp"
#include "app/http/route.hpp"
#include "stock/json.hpp"

namespace hotrow::http {
namespace {

Pool pool_of(const Client& client, const Request& request) { return client.pool(request.name).value(); }

// For requests with lines. Parsing those of a crowd only to refuse them would take the time of the accepted.
Pool pool_with_room(const Client& client, const Request& request) {
  Pool pool = pool_of(client, request);
  pool.check_capacity(request.body.size()).value();
  return pool;
}

template <class T>
Call<Response> stock_answer(Call<T> call) {
  return transform(std::move(call), [](const T& answer) { return ok(stock::to_json(answer)); });
}

// For an Order or a Delivery.
template <class Target>
void add_items(Target& target, const Field& items) {
  for (const Field& item : items.elements()) {
    item.allow_only({"key", "quantity"});
    const auto quantity = item.find("quantity");
    target.item(item["key"].key(), quantity ? quantity->integer() : 1);
  }
}

Reservation::State reservation_state(const Field& field) {
  const auto state = stock::parse_state(field.text());
  if (!state) field.refuse("must be held, confirmed, released or expired");
  return *state;
}

Call<Response> reserve(const Client& client, const Request& request) {
  const Pool pool = pool_with_room(client, request);
  const Body body(request, {"id", "items", "user", "hold_ms", "data"});
  Order order(body["id"].id());
  add_items(order, body["items"]);
  if (const auto user = body.find("user")) order.user(user->id());
  if (const auto hold = body.find("hold_ms")) order.hold(hold->milliseconds());
  if (const auto data = body.find("data")) order.data(data->json_text());
  return stock_answer(pool.reserve(std::move(order)));
}

Call<Response> confirm(const Client& client, const Request& request) {
  const Pool pool = pool_of(client, request);
  return stock_answer(pool.confirm(Body(request, {"id"})["id"].id()));
}

Call<Response> extend(const Client& client, const Request& request) {
  const Pool pool = pool_of(client, request);
  const Body body(request, {"id", "hold_ms"});
  std::string id = body["id"].id();
  return stock_answer(pool.extend(std::move(id), body["hold_ms"].milliseconds()));
}

Call<Response> release(const Client& client, const Request& request) {
  const Pool pool = pool_of(client, request);
  const Body body(request, {"id", "expect"});
  std::optional<Reservation::State> expect;
  if (const auto state = body.find("expect")) expect = reservation_state(*state);
  return stock_answer(pool.release(body["id"].id(), expect));
}

Call<Response> restock(const Client& client, const Request& request) {
  const Pool pool = pool_with_room(client, request);
  const Body body(request, {"id", "items"});
  Delivery delivery(body["id"].id());
  add_items(delivery, body["items"]);
  return stock_answer(pool.restock(std::move(delivery)));
}

Call<Response> reservation(const Client& client, const Request& request) {
  const Pool pool = pool_of(client, request);
  return stock_answer(pool.reservation(Query(request, {"id"}).one("id")));
}

Call<Response> levels(const Client& client, const Request& request) {
  const Pool pool = pool_of(client, request);
  auto keys = Query(request, {"key"}).keys(client.config().stock.at(request.name).key);
  return transform(pool.levels(std::move(keys)), [](const std::vector<Level>& found) {
    json::Array list;
    for (const auto& [key, available] : found) {
      list.push_back(json::Object{{"key", json::from(key)}, {"available", json::from(available)}});
    }
    return ok(json::Object{{"levels", std::move(list)}});
  });
}

}  // namespace

Routes stock_routes() {
  return {
      {"POST", "/v1/stock/{pool}/reserve", reserve}, {"POST", "/v1/stock/{pool}/confirm", confirm},
      {"POST", "/v1/stock/{pool}/extend", extend},   {"POST", "/v1/stock/{pool}/release", release},
      {"POST", "/v1/stock/{pool}/restock", restock}, {"GET", "/v1/stock/{pool}/reservation", reservation},
      {"GET", "/v1/stock/{pool}/levels", levels},
  };
}

}  // namespace hotrow::http
