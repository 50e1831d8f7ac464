// Views as documents in Elasticsearch or OpenSearch, which are counted when someone asks.
#include "app/race/strategy.hpp"
#include "base/json.hpp"
#include "base/log.hpp"
#include "net/http_client.hpp"

namespace hotrow::race {
namespace {

class ViewIndex {
 public:
  explicit ViewIndex(const Settings& settings)
      : endpoint_(net::parse_endpoint(Setting("search"), "url", settings.search, {})), client_(loop_) {
    if (!endpoint_.path.ends_with('/')) endpoint_.path += '/';
    endpoint_.path += settings.prefix + "views";
  }
  ~ViewIndex() { loop_.stop(); }

  // These block. `path` follows the index's name.
  Result<net::HttpResponse> send(std::string method, std::string_view path, std::string body = {}) {
    net::HttpRequest request{.endpoint = endpoint_, .method = std::move(method), .body = std::move(body)};
    request.endpoint.path += path;
    return send_on_loop(std::move(request)).get();
  }
  std::string require(std::string method, std::string_view path, std::string body = {}) {
    net::HttpResponse response = send(std::move(method), path, std::move(body)).value();
    if (response.is_success()) return std::move(response.body);
    throw Exception(Code::unavailable, fmt::format("the search server answered {}: {}", response.status,
                                                   response.body.substr(0, 200)));
  }

 private:
  Call<net::HttpResponse> send_on_loop(net::HttpRequest request) {
    co_await loop_.enter();
    auto call = client_.send(std::move(request), Clock::now() + request_timeout);
    co_return co_await std::move(call);
  }

  net::Endpoint endpoint_;
  Loop loop_;
  net::HttpClient client_;
};

class SearchEvents final : public Instance {
 public:
  explicit SearchEvents(const Settings& settings) : index_(settings) {}

  Outcome serve(Worker& worker, const Request& request) override {
    ++worker.extra_cost.search_requests;
    index_.require("POST", "/_doc", fmt::format(R"({{"post":{}}})", request.row));
    return Outcome::done;
  }

  // A document is counted only after a refresh.
  void run_background(Worker& worker, const Phase& /*phase*/, const AwaitAnswers& await_answers) override {
    while (!await_answers(request_timeout)) continue;
    ++worker.extra_cost.search_requests;
    index_.require("POST", "/_refresh");
  }

 private:
  ViewIndex index_;
};

std::optional<std::string> lack_of_search(const Settings& settings) {
  return settings.search.empty() ? std::optional("it needs --search") : std::nullopt;
}

void create_index(const Settings& settings) {
  ViewIndex(settings).require("PUT", "", R"({"mappings":{"properties":{"post":{"type":"long"}}}})");
}

// A server that fails here has most likely made no index either, so that is no failure of the race.
void delete_index(const Settings& settings) {
  const auto response = ViewIndex(settings).send("DELETE", "");
  if (response && (response->is_success() || response->status == 404)) return;
  log::warn("the search server did not delete the index {}views; if it is there, delete it yourself",
            settings.prefix);
}

std::int64_t count_documents(const Settings& settings) {
  const std::string query = fmt::format(R"({{"query":{{"term":{{"post":{}}}}}}})", settings.timed().row);
  const std::string answer = ViewIndex(settings).require("POST", "/_count", query);
  return json::parse(answer, "the search server's answer").value().at("count").as_int64();
}

}  // namespace

Strategy search_strategy() {
  return {.name = "search-events",
          .how = "A document in a search index for each view, over a new connection each time.",
          .start = starting<SearchEvents>(),
          .skip_reason = lack_of_search,
          .set_up = create_index,
          .clean_up = delete_index,
          .count = count_documents};
}

}  // namespace hotrow::race
