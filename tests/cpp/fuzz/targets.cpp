#include "tests/cpp/fuzz/targets.hpp"

#include <stdexcept>

#include <sys/mman.h>
#include <unistd.h>

#include "app/http/query.hpp"
#include "app/http/server/wire.hpp"
#include "base/key.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "base/units.hpp"
#include "job/cron.hpp"
#include "net/endpoint.hpp"
#include "redis/url.hpp"
#include "sql/driver/driver.hpp"

namespace hotrow::fuzz {
namespace {

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

// False if `parse` refuses its input in one of the two proper ways.
template <class Parse>
bool passes(const Parse& parse) try {
  parse();
  return true;
} catch (const BadSetting& bad) {
  require(!bad.fix.empty(), "a refused setting has a fix");
  return false;
} catch (const Exception& refusal) {
  require(refusal.error().code == Code::invalid_request || refusal.error().code == Code::too_large,
          "a refused request is the caller's fault");
  return false;
}

bool url(std::string_view input) {
  const bool for_sql = passes([&] { sql::parse_address(input, "/").describe(); });
  const bool for_redis = passes([&] { redis::parse_url(input, "/"); });
  const bool for_http = passes([&] {
    const net::Endpoint endpoint = net::parse_endpoint(Setting("jobs.a"), "post", input, {});
    std::string sent = endpoint.path + endpoint.query;
    for (const auto& [name, value] : endpoint.headers) sent += value;
    require(sent.find_first_of("\r\n") == std::string::npos, "a URL cannot add a line to a request");
  });
  return for_sql || for_redis || for_http;
}

bool duration(std::string_view input) {
  const auto time = parse_duration(input);
  if (time) {
    require(*time >= Duration(0) && *time <= limits::duration, "a duration is within its limits");
    require(parse_duration(std::to_string(time->count()) + "ms") == time, "every unit is so many ms");
  }
  return parse_units(input) || time;
}

bool cron(std::string_view input) {
  return passes([&] {
    const job::Cron schedule(Setting("cron"), input);
    const cctz::civil_second start(2096, 2, 28, 23, 59, 59);
    const auto tick = schedule.next(start);
    require(start < tick && tick < schedule.next(tick), "ticks rise");
    require(schedule.next(tick - 1) == tick, "a tick does not depend on where the search starts");
  });
}

bool key(std::string_view input) {
  using enum KeyType;
  const auto value = json::parse(input, "key");
  if (!value) return false;
  const auto given = json::to_key(*value, "key");
  if (!given) return false;
  bool fits = false;
  for (const KeyShape& shape :
       {KeyShape({integer}), KeyShape({text}), KeyShape({uuid}), KeyShape({integer, text, uuid})}) {
    const auto canonical = shape.canonical(*given);
    if (!canonical) continue;
    const auto parts = shape.split(*canonical);
    const auto again = shape.canonical(Key(std::vector<Key::Part>(parts.begin(), parts.end())));
    require(again && *again == *canonical, "a canonical key names itself");
    fits = true;
  }
  return fits;
}

std::optional<http::Request> receive(std::string_view bytes, std::size_t piece) {
  http::RequestParser parser;
  boost::beast::flat_buffer buffer;
  while (!parser.is_done()) {
    const std::string_view next = bytes.substr(0, piece);
    bytes.remove_prefix(next.size());
    buffer.commit(next.copy(static_cast<char*>(buffer.prepare(next.size()).data()), next.size()));
    if (next.empty() || parser.consume(buffer)) return std::nullopt;
  }
  return parser.request();
}

void read_order(const http::Request& request) {
  const http::Body body(request, {"id", "items", "hold_ms", "data"});
  body["id"].id();
  for (const http::Field& item : body["items"].elements()) item["key"].key();
  if (const auto hold = body.find("hold_ms")) hold->milliseconds();
  if (const auto data = body.find("data")) {
    const std::string text = data->json_text();
    require(json::write(json::parse(text, "data").value()) == text, "data comes back as it was stored");
  }
}

void read_query(const http::Request& request) {
  const http::Query query(request, {"key", "after"});
  query.integer("after");
  query.keys({"id"});
  query.keys({"store", "sku"});
}

bool request(std::string_view input) {
  const auto whole = receive(input, input.size());
  const auto trickled = receive(input, 1);
  if (!whole || !trickled) return false;
  require(whole->target == trickled->target && whole->body == trickled->body,
          "a request is the same however it arrives");
  if (check_text("the URL", whole->target, limits::body_bytes)) return false;
  return passes([&] { whole->method == "POST" ? read_order(*whole) : read_query(*whole); });
}

bool config_file(std::string_view input) {
  static const int file = memfd_create("config", MFD_CLOEXEC);
  require(ftruncate(file, 0) == 0 && pwrite(file, input.data(), input.size(), 0) >= 0, "the file is written");
  const Result<Config> loaded = load_config("/proc/self/fd/" + std::to_string(file));
  require(loaded || loaded.error().code == Code::invalid_config, "a refused config is invalid_config");
  return static_cast<bool>(loaded);
}

constexpr auto every_section = R"([server]
tls = { certificate = "a.pem", key = "a.key" }
deadline = "3s"
[database]
url = "mysql://app:${PATH}@db/shop"
[redis]
url = "embedded"
[kafka]
brokers = "kafka:9092"
[stock.books]
table = "book"
key = ["store", "id"]
remaining = "copies"
per_user = 1
record = { table = "loan", values = { id = ":id", at = ":now" } }
publish = { topic = "loans", per_line = { name = "/row/name" } }
intake = { topic = "orders", items = "/list", key = "/id", user = "/user" }
[counters.views]
table = "book"
key = "id"
column = "views"
once_per = "forever"
search = { url = "http://search:9200", index = "books", field = "views" }
[workflows.orders]
table = "orders"
key = "id"
column = "status"
states = { placed = 0, cancelled = 4 }
actions.cancel = { from = ["placed"], to = "cancelled", stock = { pool = "books", action = "release" } }
[jobs.nightly]
cron = "30 0 * * *"
post = "https://app/$${x}"
payload = { days = 1.5, all = true }
)";

}  // namespace

const std::map<std::string, Target>& targets() {
  static const std::map<std::string, Target> all{
      {"url",
       {url,
        {"mysql://app:p%40ss@db:3306/shop?ssl-mode=VERIFY_CA&ssl-ca=ca.pem", "sqlite:shop.db",
         "jdbc:postgresql://[::1]/shop?user=app&sslmode=require", "unix://u:p@/run/redis.sock?db=1",
         "rediss+sentinel://u:p@a:1,b:2/shop/3?ca=ca.pem&sentinel_password=x",
         "redis+cluster://a:7000,[::1]:7001", "https://u:p@app:8443/jobs/a%20b?x=1"}}},
      {"duration", {duration, {"250ms", "3s", "15m", "1h", "36500d", "-12.5", "1.5e+20"}}},
      {"cron",
       {cron, {"*/5 1-3,7 * JAN-MAR MON", "0 0 0 L-3 * ?", "0 0 15W,LW * *", "0 0 ? 2 5L,FRI#5", "@daily"}}},
      {"key",
       {key,
        {"-12", "18446744073709551615", R"("012")",
         R"([1, "a\"\u00e9", "0123456789abcdef0123456789ABCDEF"])"}}},
      {"request",
       {request,
        {"GET /v1/levels?key=%5B1,%22a+b%22%5D&after=7 HTTP/1.1\r\nHost: a\r\nOrigin: http://a\r\n\r\n",
         "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 57\r\n\r\n"
         R"({"id":1,"items":[{"key":[1,"a"]}],"data":[1.50,{"a":""}]})",
         "POST / HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\nExpect: "
         "100-continue\r\n\r\n21\r\n"
         R"({"id":"a","items":[],"hold_ms":5})"
         "\r\n0\r\n\r\n"}}},
      {"config", {config_file, {every_section}}},
  };
  return all;
}

}  // namespace hotrow::fuzz
