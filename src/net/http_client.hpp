#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "base/loop.hpp"
#include "net/endpoint.hpp"

namespace hotrow::net {

// What HttpClient sends. It has no relation to the requests that hotrow serves.
struct HttpRequest {
  Endpoint endpoint;
  std::string method = "POST";
  std::string content_type = "application/json";  // unless the endpoint's headers have one
  std::string body;
  std::size_t response_limit = 64U << 10;  // of the body, in bytes; what lies beyond is not read
};

// A server's answer, with any status.
struct HttpResponse {
  bool is_success() const { return status / 100 == 2; }

  int status = 0;
  std::string body;
  bool truncated = false;  // at the request's limit
};

// HTTP/1.1 through libcurl, with a connection for each request. It follows no redirect, uses no proxy and
// resends nothing. An HTTPS server must prove its name to the system's authorities, or to those in
// SSL_CERT_FILE. The I/O runs on a thread of the client's own, so it never blocks the loop.
class HttpClient {
 public:
  explicit HttpClient(Loop& loop);
  // Hangs up on the requests that are under way, which end as `cancelled`. For any thread.
  ~HttpClient();

  // Any status is a response. An error is `unavailable` if nothing was sent and else `outcome_unknown`, or
  // `cancelled` after the call's canceller, which hangs up. It tells no more of the endpoint than its
  // address. Call it on the loop, where it also ends.
  Call<HttpResponse> send(HttpRequest request, Deadline deadline);

 private:
  class Worker;

  Loop& loop_;
  std::unique_ptr<Worker> worker_;  // started by the first request
};

}  // namespace hotrow::net
