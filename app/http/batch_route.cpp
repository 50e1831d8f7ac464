// POST /v1/batch: independent calls, each of which goes through the router as a request of its own would.
#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>

#include <fmt/compile.h>

#include "app/http/batch_body.hpp"
#include "app/http/router.hpp"

namespace hotrow::http {
namespace {

// A quicker call's line leaves out where its time went.
constexpr Duration timed_from{100};

// The answer to a batch: a line for each call, as it ends.
class BatchAnswer final : public AnswerStream, public std::enable_shared_from_this<BatchAnswer> {
 public:
  BatchAnswer(Router& router, std::vector<Result<Request>> calls)
      : router_(router), calls_(std::move(calls)), unanswered_(calls_.size()), share_(router.budget()) {
    for (const Result<Request>& call : calls_)
      request_bytes_ += call ? call->target.size() + call->body.size() : 0;
  }

  // Returns false, and starts nothing, if the calls find no room in memory.
  bool start(std::string authorization) {
    if (!share_.set(request_bytes_)) return false;
    for (std::size_t index = 0; index < calls_.size(); ++index) {
      if (!calls_[index]) {
        add_line(index, problem(calls_[index].error()));
        continue;
      }
      Request& request = *calls_[index];
      request.authorization.swap(authorization);
      Router::Admission admission = router_.admit(request);
      request.authorization.swap(authorization);
      if (const auto* route = std::get_if<const Route*>(&admission)) {
        router_.answer(**route, request)
            .then([self = shared_from_this(), index, found = *route](auto answer) {
              self->finish(index, found, *std::move(answer));
            });
      } else {
        finish(index, nullptr, std::get<Response>(std::move(admission)));
      }
    }
    return true;
  }

  // Calls that share a transaction end in one turn of the loop, and their lines leave in one write.
  Call<Piece> next() override {
    if (ready_.text.empty() && unanswered_ > 0) std::ignore = co_await answered_.wait();
    co_await router_.clients().loop().yield();
    sending_bytes_ = ready_.text.size();
    share_.set(request_bytes_ + sending_bytes_);
    ready_.is_last = unanswered_ == 0;
    co_return std::exchange(ready_, {});
  }

  void cancel() override {
    for (Result<Request>& call : calls_) {
      if (call) call->cancel();
    }
  }

 private:
  void finish(std::size_t index, const Route* route, Response response) {
    const Request& request = *calls_[index];
    share_.add_answer(request, response, request_bytes_ + sending_bytes_ + ready_.text.size());
    const Exchange exchange{route, request, response, Clock::now() - arrival_};
    router_.report(exchange);
    const std::string timing = route && exchange.time >= timed_from ? server_timing(exchange) : "";
    add_line(index, std::move(response), timing);
  }

  void add_line(std::size_t index, Response response, std::string_view timing = {}) {
    const std::string_view body(response.body.data(), response.body.find_last_not_of('\n') + 1);
    fmt::format_to(std::back_inserter(ready_.text), FMT_COMPILE(R"({{"index":{},"status":{},"body":)"), index,
                   response.status);
    ready_.text.append(body);
    if (!timing.empty()) ready_.text.append(R"(,"server_timing":")").append(timing) += '"';
    ready_.text += "}\n";
    if (response.on_undelivered) ready_.on_undelivered.push_back(std::move(response.on_undelivered));
    --unanswered_;
    answered_.notify();
  }

  Router& router_;
  const Clock::time_point arrival_ = Clock::now();
  std::vector<Result<Request>> calls_;
  std::size_t unanswered_;
  std::size_t request_bytes_ = 0;
  std::size_t sending_bytes_ = 0;
  Piece ready_;
  Signal answered_;
  Budget::Share share_;
};

}  // namespace

Route batch_route(Router& router) {
  const auto handle = [&router](const Client& /*client*/, const Request& request) -> Call<Response> {
    const auto answer = std::make_shared<BatchAnswer>(router, read_calls(request));
    if (!answer->start(request.authorization)) return Result<Response>(Budget::no_room());
    return Result<Response>(Response{.content_type = "application/x-ndjson", .stream = answer});
  };
  // Each call needs its own route's role, and is paused as that route is.
  return {.method = "POST",
          .path = batch_path,
          .handle = handle,
          .access = Access::read,
          .waits = true,
          .is_pausable = false};
}

}  // namespace hotrow::http
