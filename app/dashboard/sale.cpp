#include "app/dashboard/sale.hpp"

#include <array>
#include <numeric>
#include <tuple>

#include <fmt/core.h>

#include "app/http/fields.hpp"
#include "base/loop.hpp"
#include "base/text.hpp"

namespace hotrow::dashboard {
namespace {

constexpr int product = 4;  // of the demo's shop.sql
constexpr int units = 100;
constexpr int buyers = 1000;

// All at once they would be served before the eye could see it.
constexpr Duration between_waves{300};
constexpr std::array waves{4,  8,  12, 18, 24, 32, 42, 54, 66, 78, 88, 92,
                           92, 86, 76, 62, 50, 38, 28, 20, 14, 8,  5,  3};
static_assert(std::reduce(waves.begin(), waves.end()) == buyers);

constexpr char waiting = 'w';

char verdict_of(const Result<http::Response>& answer) {
  if (answer && !answer->code) return 'b';                      // bought
  return answer && answer->code == Code::sold_out ? 's' : 'f';  // failed
}

}  // namespace

Call<http::Response> Sale::run(std::string authorization) {
  if (std::exchange(is_running_, true)) return Error(Code::busy, "a sale is under way");
  authorization_ = std::move(authorization);
  const std::stop_source stop;
  const Promise<http::Response> promise;
  promise.on_cancel([stop] { stop.request_stop(); });
  let_buyers_in(stop.get_token()).then([this, promise](const Result<void>& ended) {
    is_running_ = false;
    promise.settle(ended ? Result<http::Response>(progress()) : ended.error());
  });
  return promise.call();
}

http::Response Sale::progress() const {
  return http::ok(
      json::Object{{"running", is_running_}, {"buyers", buyers}, {"units", units}, {"verdicts", verdicts_}});
}

Call<void> Sale::let_buyers_in(std::stop_token stop) {
  const std::string id = "sale-" + random_hex(3);
  verdicts_.clear();
  (co_await restock(id)).value();
  std::vector<Call<void>> buying;
  for (const int wave : waves) {
    for (int i = 0; i < wave; ++i) {
      verdicts_ += waiting;
      buying.push_back(buy(buying.size(), id));
    }
    const Result<void> slept = co_await router_.clients().loop().sleep(between_waves, stop);
    if (!slept) break;
  }
  for (Call<void>& purchase : buying) std::ignore = co_await std::move(purchase);
  co_return done;
}

Call<void> Sale::restock(std::string id) {
  const http::ClientSlot::Use use(router_.clients(), http::ClientSlot::Kind::request);
  const Pool pool = use.client().pool("products").value();
  auto reading = pool.levels({Key(product)});
  const std::vector<Level> levels = (co_await std::move(reading)).value();
  const std::int64_t missing = units - levels.front().available.value_or(Units()).whole;
  if (missing <= 0) co_return done;
  auto delivering = pool.restock(Delivery(std::move(id)).item(product, missing));
  (co_await std::move(delivering)).value();
  co_return done;
}

Call<void> Sale::buy(std::size_t buyer, std::string id) {
  auto viewing = post("/v1/counters/views/add", fmt::format(R"({{"key":{}}})", product));
  auto ordering = post("/v1/stock/products/reserve",
                       fmt::format(R"({{"id":"{}-{}","items":[{{"key":{}}}]}})", id, buyer + 1, product));
  const Result<http::Response> answer = co_await std::move(ordering);
  verdicts_[buyer] = verdict_of(answer);
  std::ignore = co_await std::move(viewing);  // a lost view does not change the buyer's verdict
  co_return done;
}

Call<http::Response> Sale::post(std::string path, std::string body) {
  const auto start = Clock::now();
  http::Request request{
      .method = "POST", .target = std::move(path), .authorization = authorization_, .body = std::move(body)};
  const http::Router::Admission admission = router_.admit(request);
  if (const auto* refusal = std::get_if<http::Response>(&admission)) co_return *refusal;
  const http::Route* const route = std::get<const http::Route*>(admission);
  http::Response response = (co_await router_.answer(*route, request)).value();
  router_.report({route, request, response, Clock::now() - start});
  co_return response;
}

http::Routes sale_routes(Sale& sale) {
  const auto start = [&sale](const Client&, const http::Request& request) {
    const http::Body empty(request, {});
    return sale.run(request.authorization);
  };
  const auto show = [&sale](const Client&, const http::Request&) {
    return Result<http::Response>(sale.progress());
  };
  return {{.method = "POST",
           .path = "/dashboard/sale/run",
           .handle = start,
           .access = http::Access::admin,
           .waits = true},
          {"GET", "/dashboard/sale", show, http::Access::read}};
}

}  // namespace hotrow::dashboard
