#include "net/http_client.hpp"

#include <stop_token>

#include <fmt/core.h>

#include "net/response_reader.hpp"
#include "net/socket.hpp"

namespace hotrow::net {
namespace {

constexpr std::size_t read_bytes = 16U << 10;

std::string serialize(const HttpRequest& request) {
  const Endpoint& endpoint = request.endpoint;
  std::string text = fmt::format("{} {}{} HTTP/1.1\r\n", request.method, endpoint.path, endpoint.query);
  for (const auto& [name, value] : endpoint.headers) text += fmt::format("{}: {}\r\n", name, value);
  if (!endpoint.has_header("User-Agent")) text += "User-Agent: hotrow/" HOTROW_VERSION "\r\n";
  if (!endpoint.has_header("Content-Type") && !request.body.empty()) {
    text += fmt::format("Content-Type: {}\r\n", request.content_type);
  }
  text += fmt::format("Content-Length: {}\r\nConnection: close\r\n\r\n", request.body.size());
  return text += request.body;
}

// One request on its connection. It may outlive its caller's wait, since a name lookup cannot be interrupted.
class Exchange {
 public:
  Exchange(Loop& loop, Tls* tls, HttpRequest request) : request_(std::move(request)), socket_(loop, tls) {}

  const Promise<HttpResponse>& promise() const { return promise_; }
  std::stop_token ended() const { return ended_.get_token(); }

  Call<HttpResponse> run() {
    (co_await socket_.connect(request_.endpoint.address)).value();
    const std::string bytes = serialize(request_);
    sent_ = true;
    // A server may answer and hang up before it has read everything, so the read tells how it went.
    co_await socket_.write(bytes);

    ResponseReader reader(request_);
    std::string buffer(read_bytes, '\0');
    for (bool complete = false; !complete;) {
      const Result<std::size_t> size = co_await socket_.read_some(buffer);
      if (!size && reader.may_end()) break;
      complete = reader.feed(std::string_view(buffer).substr(0, size.value())).value();
    }
    co_return reader.take();
  }

  void fail(std::string_view cause) {
    end(Error(sent_ ? Code::outcome_unknown : Code::unavailable,
              fmt::format("{} {}: {}", sent_ ? "no answer from" : "cannot reach",
                          to_string(request_.endpoint.address), cause)));
  }

  // Only the first result counts.
  void end(Result<HttpResponse> result) {
    socket_.close();
    ended_.request_stop();
    promise_.settle(std::move(result));
  }

 private:
  HttpRequest request_;
  Socket socket_;
  Promise<HttpResponse> promise_;
  std::stop_source ended_;
  bool sent_ = false;
};

}  // namespace

Call<HttpResponse> HttpClient::send(HttpRequest request, Deadline deadline) {
  const bool secure = request.endpoint.tls;
  if (secure && !tls_) tls_ = load_tls({}).value();
  const auto exchange = std::make_shared<Exchange>(loop_, secure ? tls_.get() : nullptr, std::move(request));
  const std::weak_ptr weak = exchange;

  exchange->promise().on_cancel([&loop = loop_, weak] {
    loop.post([weak] {
      if (const auto running = weak.lock()) running->end(Error(Code::cancelled, "cancelled"));
    });
  });
  loop_.sleep(deadline - Clock::now(), exchange->ended()).then([weak](const Result<void>&) {
    if (const auto running = weak.lock()) running->fail("timed out");
  });
  exchange->run().then([exchange](Result<HttpResponse> response) {
    if (!response) return exchange->fail(response.error().detail);
    exchange->end(std::move(response));
  });
  return exchange->promise().call();
}

}  // namespace hotrow::net
