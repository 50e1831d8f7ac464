#include "app/http/query.hpp"
#include "app/http/route.hpp"
#include "stock/json.hpp"

namespace hotrow::http {
namespace {

bool names_pool(const Request& request) {
  return request.path().find('/', std::size("/v1/stock")) != std::string_view::npos;
}

Pool pool_of(const Client& client, const Request& request) { return client.pool(request.name).value(); }

// For a route that exists both with and without a pool.
Stock stock_of(const Client& client, const Request& request) {
  return names_pool(request) ? Stock(pool_of(client, request)) : client.stock().value();
}

// For requests with lines. Parsing those of a crowd only to refuse them would take the time of the accepted.
template <class Handle>
Handle with_room(Handle handle, const Request& request) {
  handle.check_capacity(request.body.size()).value();
  return handle;
}

template <class T>
Call<Response> stock_answer(Call<T> call) {
  return transform(std::move(call),
                   [](const T& answer) { return Response{.body = stock::to_json(answer) += '\n'}; });
}

// Without a `fallback`, each line must have its quantity.
std::vector<Line> read_lines(const Field& items, std::optional<std::int64_t> fallback = 1) {
  std::vector<Line> lines;
  for (const Field& item : items.elements()) {
    item.allow_only({"pool", "key", "any", "quantity", "data"});
    Line& line = lines.emplace_back();
    if (const auto any = item.find("any")) line.any = any->keys_by_name();
    if (!line.any || item.find("key")) line.key = item["key"].key();
    line.quantity = fallback && !item.find("quantity") ? *fallback : item["quantity"].integer();
    if (const auto pool = item.find("pool")) line.pool = pool->text();
    if (const auto data = item.find("data")) line.data = data->json_text();
  }
  return lines;
}

Reservation::State to_state(std::string_view field, std::string_view name) {
  const auto state = stock::parse_state(name);
  if (!state) refuse_field(field, "must be held, confirmed, released or expired");
  return *state;
}

std::optional<Reservation::State> expected_state(const Body& body) {
  const auto expect = body.find("expect");
  return expect ? std::optional(to_state("expect", expect->text())) : std::nullopt;
}

Change read_change(const Body& body, std::optional<std::int64_t> fallback) {
  std::string id = body["id"].id();
  Change change(std::move(id), body["change"].id());
  for (Line& line : read_lines(body["items"], fallback)) change.line(std::move(line));
  if (const auto expect = expected_state(body)) change.expect(*expect);
  if (const auto hold = body.find("hold_ms")) change.hold(hold->milliseconds());
  if (const auto ticket = body.find("ticket")) change.ticket(ticket->text());
  return change;
}

Call<Response> reserve(const Client& client, const Request& request) {
  const Stock stock = with_room(stock_of(client, request), request);
  const Body body(request, {"id", "items", "user", "hold_ms", "data", "ticket"});
  Order order(body["id"].id());
  for (Line& line : read_lines(body["items"])) order.line(std::move(line));
  if (const auto user = body.find("user")) order.user(user->id());
  if (const auto hold = body.find("hold_ms")) order.hold(hold->milliseconds());
  if (const auto data = body.find("data")) order.data(data->json_text());
  if (const auto ticket = body.find("ticket")) order.ticket(ticket->text());
  return stock_answer(stock.reserve(std::move(order)));
}

Call<Response> confirm(const Client& client, const Request& request) {
  const Stock stock = stock_of(client, request);
  return stock_answer(stock.confirm(Body(request, {"id"})["id"].id()));
}

Call<Response> extend(const Client& client, const Request& request) {
  const Stock stock = stock_of(client, request);
  const Body body(request, {"id", "hold_ms"});
  std::string id = body["id"].id();
  return stock_answer(stock.extend(std::move(id), body["hold_ms"].milliseconds()));
}

Call<Response> amend(const Client& client, const Request& request) {
  const Stock stock = with_room(stock_of(client, request), request);
  return stock_answer(stock.amend(
      read_change(Body(request, {"id", "change", "items", "hold_ms", "expect", "ticket"}), std::nullopt)));
}

// A request that has `change` or `items` means to release some units, and never releases all.
Call<Response> release(const Client& client, const Request& request) {
  const Stock stock = stock_of(client, request);
  const Body body(request, {"id", "expect", "change", "items"});
  if (body.find("change") || body.find("items")) return stock_answer(stock.release(read_change(body, 1)));
  const auto expect = expected_state(body);
  return stock_answer(stock.release(body["id"].id(), expect));
}

Call<Response> restock(const Client& client, const Request& request) {
  const Pool pool = with_room(pool_of(client, request), request);
  const Body body(request, {"id", "items"});
  Delivery delivery(body["id"].id());
  for (const Field& item : body["items"].elements()) item.allow_only({"key", "quantity"});
  for (Line& line : read_lines(body["items"])) delivery.item(std::move(line.key), line.quantity);
  return stock_answer(pool.restock(std::move(delivery)));
}

Call<Response> adjust(const Client& client, const Request& request) {
  const Pool pool = pool_of(client, request);
  const Body body(request, {"id", "items", "actor"});
  Adjustment adjustment(body["id"].id());
  for (const Field& item : body["items"].elements()) {
    item.allow_only({"key", "count", "by"});
    const auto count = item.find("count");
    const auto by = item.find("by");
    if (count.has_value() == by.has_value()) item.refuse("must have either count or by");
    if (count) adjustment.count(item["key"].key(), count->integer());
    if (by) adjustment.by(item["key"].key(), by->integer());
  }
  if (const auto actor = body.find("actor")) adjustment.actor(actor->id());
  return stock_answer(pool.adjust(std::move(adjustment)));
}

Call<Response> reservation(const Client& client, const Request& request) {
  const Stock stock = stock_of(client, request);
  return stock_answer(stock.reservation(Query(request, {"id"}).one("id")));
}

Call<Response> reservations(const Client& client, const Request& request) {
  const Pool pool = pool_of(client, request);
  const Query fields(request, {"user", "state", "key", "since", "until", "limit", "cursor"});
  ReservationQuery query;
  query.user = fields.text("user");
  if (const auto state = fields.text("state")) query.state = to_state("state", *state);
  if (fields.text("key")) query.key = fields.keys(client.config().stock.at(request.name).key).front();
  query.since = fields.time("since");
  query.until = fields.time("until");
  query.limit = fields.integer("limit").value_or(query.limit);
  query.cursor = fields.text("cursor");
  return stock_answer(pool.reservations(query));
}

Call<Response> levels(const Client& client, const Request& request) {
  const Pool pool = pool_of(client, request);
  const Query query(request, {"key", "data", "missing"});
  auto keys = query.keys(client.config().stock.at(request.name).key);
  LevelOptions options{.data = query.text("data"), .skips_missing = query.skips_missing()};
  return stock_answer(pool.levels(std::move(keys), std::move(options)));
}

}  // namespace

Routes stock_routes() {
  return {
      {"POST", "/v1/stock/{pool}/reserve", reserve, Access::write},
      {"POST", "/v1/stock/{pool}/confirm", confirm, Access::write},
      {"POST", "/v1/stock/{pool}/extend", extend, Access::write},
      {"POST", "/v1/stock/{pool}/amend", amend, Access::write},
      {"POST", "/v1/stock/{pool}/release", release, Access::write},
      {"POST", "/v1/stock/{pool}/restock", restock, Access::admin},
      {"POST", "/v1/stock/{pool}/adjust", adjust, Access::admin},
      {"GET", "/v1/stock/{pool}/reservation", reservation, Access::read},
      {"GET", "/v1/stock/{pool}/reservations", reservations, Access::read},
      {"GET", "/v1/stock/{pool}/levels", levels, Access::read},
      {"POST", "/v1/stock/reserve", reserve, Access::write},
      {"POST", "/v1/stock/confirm", confirm, Access::write},
      {"POST", "/v1/stock/extend", extend, Access::write},
      {"POST", "/v1/stock/amend", amend, Access::write},
      {"POST", "/v1/stock/release", release, Access::write},
      {"GET", "/v1/stock/reservation", reservation, Access::read},
  };
}

}  // namespace hotrow::http
