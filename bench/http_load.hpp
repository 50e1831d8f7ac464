#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "bench/recorder.hpp"
#include "bench/system.hpp"

namespace hotrow::bench {

// The bytes of a request.
std::string http_get(std::string_view path);
std::string http_post(std::string_view path, std::string_view body);

// Keep-alive connections to a loopback port, each with one request in flight. It shares the cores with what
// it measures, so it is one thread on bare epoll, and makes two system calls a request.
class HttpLoad {
 public:
  using Request = std::function<std::string()>;

  // The connections go to the ports in turn.
  HttpLoad(const std::vector<std::uint16_t>& ports, int connections);
  HttpLoad(std::uint16_t port, int connections) : HttpLoad(std::vector{port}, connections) {}

  // Throws at an answer that is not 200. The connections stay open for another run.
  Measurement run(Seconds time, const Request& request) {
    return run_each(time, [&](std::size_t) { return request(); });
  }
  // The same, where a connection's next request depends on its last. Connections are numbered from 0.
  Measurement run_each(Seconds time, const std::function<std::string(std::size_t connection)>& request);
  // Sends `count` requests, which is no fewer than its connections, and gives the time. It throws likewise.
  Seconds send_all(std::int64_t count, const Request& request);
  // One request, on the first connection. It throws likewise.
  void ask(std::string_view request);

  // Makes `overloaded` no failure: another request follows it at once.
  void retry_when_overloaded() { retries_ = true; }
  std::int64_t refusals() const { return refusals_; }

 private:
  struct Connection {
    void send(std::string_view request);
    // Returns whether the answer is whole.
    bool receive();

    Descriptor socket;
    Clock::time_point sent;
    std::string answer;
  };

  // Returns whether to send another request.
  bool record(const Connection& connection, Recorder& recorder);

  Descriptor epoll_;
  std::vector<Connection> connections_;
  bool retries_ = false;
  std::int64_t refusals_ = 0;
};

}  // namespace hotrow::bench
