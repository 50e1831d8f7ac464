#include "bench/delayed_database.hpp"

#include <array>
#include <cstdlib>

#include <boost/url.hpp>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

namespace hotrow::bench {
namespace {

bool pass_on(const Descriptor& from, const Descriptor& to) {
  thread_local std::array<char, 256U << 10> bytes;
  const auto size = recv(from.get(), bytes.data(), bytes.size(), 0);
  return size > 0 && send(to.get(), bytes.data(), size, MSG_NOSIGNAL) == size;
}

// Only the start of a request waits, as on a wire, where the rest follows without a further delay.
void relay(const Descriptor& client, const Descriptor& server, std::chrono::microseconds delay) {
  prctl(PR_SET_TIMERSLACK, 1);
  for (const int on = 1; const Descriptor* end : {&client, &server})
    setsockopt(end->get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  std::array ends{pollfd{.fd = client.get(), .events = POLLIN}, pollfd{.fd = server.get(), .events = POLLIN}};
  for (bool is_open = true, was_answered = true; is_open && poll(ends.data(), ends.size(), -1) > 0;) {
    const bool answers = ends[1].revents != 0;
    if (std::exchange(was_answered, answers) && !answers) std::this_thread::sleep_for(delay);
    is_open = answers ? pass_on(server, client) : pass_on(client, server);
  }
}

std::uint16_t listen_on_loopback(const Descriptor& listener) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  checked(bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), size), "bind");
  checked(listen(listener.get(), SOMAXCONN), "listen");
  checked(getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  return ntohs(address.sin_port);
}

}  // namespace

DelayedDatabase::DelayedDatabase(sql::Engine engine, std::chrono::microseconds delay)
    : variable_(engine == sql::Engine::mysql ? "HOTROW_TEST_MYSQL" : "HOTROW_TEST_POSTGRES"),
      near_url_(std::getenv(variable_)),
      listener_(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")) {
  boost::urls::url url(near_url_);
  const std::uint16_t server = url.port_number();
  setenv(variable_, url.set_port_number(listen_on_loopback(listener_)).c_str(), 1);
  acceptor_ = std::jthread([this, server, delay] {
    for (int client = 0; (client = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;)
      std::thread(relay, Descriptor(client), connect_to_loopback(server), delay).detach();
  });
}

DelayedDatabase::~DelayedDatabase() {
  setenv(variable_, near_url_.c_str(), 1);
  shutdown(listener_.get(), SHUT_RDWR);
}

}  // namespace hotrow::bench
