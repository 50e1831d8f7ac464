#include "bench/http_load.hpp"

#include <array>
#include <cstdlib>
#include <span>
#include <stdexcept>

#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/socket.h>

namespace hotrow::bench {
namespace {

bool is_whole(const std::string& answer) {
  constexpr std::string_view header = "\r\nContent-Length:";
  const auto head_size = answer.find("\r\n\r\n");
  if (head_size == std::string::npos) return false;
  const auto length_at = std::string_view(answer).substr(0, head_size).find(header);
  if (length_at == std::string::npos) return answer.ends_with("\r\n0\r\n\r\n");  // the last chunk
  return answer.size() >= head_size + 4 + std::strtoul(&answer[length_at + header.size()], nullptr, 10);
}

std::span<epoll_event> wait_for_answers(const Descriptor& epoll, std::span<epoll_event> room) {
  constexpr int patience_ms = 60'000;
  const int count = epoll_wait(epoll.get(), room.data(), static_cast<int>(room.size()), patience_ms);
  if (count == 0) throw std::runtime_error("the service has stopped answering");
  return room.first(count < 0 && errno == EINTR ? 0 : checked(count, "epoll_wait"));
}

}  // namespace

std::string http_get(std::string_view path) {
  return fmt::format("GET {} HTTP/1.1\r\nHost: localhost\r\n\r\n", path);
}

std::string http_post(std::string_view path, std::string_view body) {
  return fmt::format("POST {} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{}", path, body.size(),
                     body);
}

void HttpLoad::Connection::send(std::string_view request) {
  answer.clear();
  sent = Clock::now();
  checked(::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL), "send");
}

bool HttpLoad::Connection::receive() {
  std::array<char, 64U << 10> buffer;
  const auto size = checked(recv(socket.get(), buffer.data(), buffer.size(), 0), "recv");
  if (size == 0) throw std::runtime_error("the service closed a connection");
  return is_whole(answer.append(buffer.data(), size));
}

HttpLoad::HttpLoad(const std::vector<std::uint16_t>& ports, int connections)
    : epoll_(checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create")) {
  for (int i = 0; i < connections; ++i) {
    connections_.push_back({.socket = connect_to_loopback(ports[i % ports.size()])});
    epoll_event event{.events = EPOLLIN, .data = {.u32 = static_cast<std::uint32_t>(i)}};
    checked(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, connections_.back().socket.get(), &event), "epoll_ctl");
  }
}

void HttpLoad::ask(std::string_view request) {
  Connection& connection = connections_.front();
  connection.send(request);
  while (!connection.receive()) {
  }
  if (!connection.answer.starts_with("HTTP/1.1 200")) throw std::runtime_error(connection.answer);
}

Measurement HttpLoad::run_each(Seconds time, const std::function<std::string(std::size_t)>& request) {
  Recorder recorder(time);
  std::vector<epoll_event> events(connections_.size());
  for (std::size_t i = 0; i < connections_.size(); ++i) connections_[i].send(request(i));
  for (auto in_flight = connections_.size(); in_flight > 0;) {
    for (const auto& event : wait_for_answers(epoll_, events)) {
      auto& connection = connections_[event.data.u32];
      if (!connection.receive()) continue;
      if (record(connection, recorder)) {
        connection.send(request(event.data.u32));
      } else {
        --in_flight;
      }
    }
  }
  return recorder.finish();
}

Seconds HttpLoad::send_all(std::int64_t count, const Request& request) {
  const auto start = Clock::now();
  std::vector<epoll_event> events(connections_.size());
  for (auto& connection : connections_) connection.send(request());
  for (std::int64_t answers = 0; answers < count;) {
    for (const auto& event : wait_for_answers(epoll_, events)) {
      auto& connection = connections_[event.data.u32];
      if (!connection.receive()) continue;
      if (!connection.answer.starts_with("HTTP/1.1 200")) throw std::runtime_error(connection.answer);
      if (++answers + std::ssize(connections_) <= count) connection.send(request());
    }
  }
  return Clock::now() - start;
}

bool HttpLoad::record(const Connection& connection, Recorder& recorder) {
  if (retries_ && connection.answer.find(R"("code":"overloaded")") != std::string::npos) {
    ++refusals_;
    return !recorder.is_over();
  }
  if (!connection.answer.starts_with("HTTP/1.1 200")) recorder.failed(connection.answer);
  return recorder.succeeded(connection.sent, Clock::now());
}

}  // namespace hotrow::bench
