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

Sale::~Sale() { std::ignore = scope_.close().get(); }

Call<http::Response> Sale::start(std::string authorization) {
  if (std::exchange(is_running_, true)) co_return Error(Code::busy, "a sale is under way");
  authorization_ = std::move(authorization);
  verdicts_.clear();
  const std::string id = "sale-" + random_hex(3);
  const Result<void> stocked = co_await set_stock(id);
  if (!stocked) {
    is_running_ = false;
    co_return stocked.error();
  }
  scope_.spawn(let_buyers_in(id));
  co_return progress();
}

http::Response Sale::progress() const {
  return http::ok(
      json::Object{{"running", is_running_}, {"buyers", buyers}, {"units", units}, {"verdicts", verdicts_}});
}

Call<void> Sale::let_buyers_in(std::string id) {
  std::vector<Call<void>> buying;
  for (const int wave : waves) {
    for (int i = 0; i < wave; ++i) {
      verdicts_ += waiting;
      buying.push_back(buy(buying.size(), id));
    }
    const Result<void> slept = co_await scope_.sleep(between_waves);
    if (!slept) break;
  }
  for (Call<void>& purchase : buying) std::ignore = co_await std::move(purchase);
  is_running_ = false;
  co_return done;
}

Call<void> Sale::set_stock(std::string id) {
  const http::ClientSlot::Use use(router_.clients(), http::ClientSlot::Kind::request);
  const Pool pool = use.client().pool("products").value();
  auto reading = pool.levels({Key(product)});
  const std::vector<Level> levels = (co_await std::move(reading)).value();
  const std::optional<Units> available = levels.front().available;
  if (!available) co_return Error(Code::invalid_request, "the stock of product 4 is unlimited");
  if (available->whole == units) co_return done;
  auto adjusting = pool.adjust(Adjustment(std::move(id)).by(product, units - available->whole));
  (co_await std::move(adjusting)).value();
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
    return sale.start(request.authorization);
  };
  const auto show = [&sale](const Client&, const http::Request&) {
    return Result<http::Response>(sale.progress());
  };
  return {{"POST", "/dashboard/sale/run", start, http::Access::admin},
          {"GET", "/dashboard/sale", show, http::Access::read}};
}

}  // namespace hotrow::dashboard
