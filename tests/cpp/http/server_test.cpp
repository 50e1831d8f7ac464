// What cannot be brought about from outside. The rest of HTTP is tested through the program.
#include "app/http/server/server.hpp"

#include <atomic>
#include <cerrno>
#include <future>
#include <optional>

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/engine.hpp"

static std::atomic<int> accepts_to_fail = 0;

// Takes the place of libc's. Really running out of descriptors would break UBSan, whose checks need a pipe.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int accept(int listener, sockaddr* address, socklen_t* size) {
  if (accepts_to_fail == 0) return accept4(listener, address, size, 0);
  --accepts_to_fail;
  errno = EMFILE;
  return -1;
}

namespace hotrow::http {
namespace {

using testing::HasSubstr;

class Caller {
 public:
  explicit Caller(const std::string& url) {
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(std::stoi(url.substr(url.rfind(':') + 1))),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    const timeval reply_timeout{.tv_sec = 20};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &reply_timeout, sizeof reply_timeout);
  }
  ~Caller() { close(socket_); }

  void get(const std::string& path) const {
    const std::string request = "GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n";
    EXPECT_EQ(send(socket_, request.data(), request.size(), 0), std::ssize(request));
  }

  std::string answer() const {
    std::string text(4096, '\0');
    text.resize(std::max<ssize_t>(0, recv(socket_, text.data(), text.size(), 0)));
    return text;
  }

  void stop_sending() const { shutdown(socket_, SHUT_WR); }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

Config any_port() { return {.server = {.listen = "127.0.0.1:0"}}; }

TEST(HttpServer, AcceptsAgainAfterRunningOutOfDescriptors) {
  accepts_to_fail = 3;
  ClientSlot clients(Client::open(any_port()).value());
  Router router(clients, all_routes());
  const Server server(router);
  const Caller caller(server.url());
  caller.get("/healthz");
  EXPECT_THAT(caller.answer(), HasSubstr("200 OK"));
  EXPECT_EQ(accepts_to_fail, 0);
}

class Latch {
 public:
  void set() { promise_.set_value(); }
  bool wait() const { return future_.wait_for(std::chrono::seconds(20)) == std::future_status::ready; }

 private:
  std::promise<void> promise_;
  std::future<void> future_ = promise_.get_future();
};

class WaitingRoute : public testing::Test {
 protected:
  WaitingRoute() { current = this; }

  static Call<Response> wait(const Client& /*client*/, const Request& /*request*/) {
    current->promise.on_cancel([] { current->cancelled.set(); });
    current->arrived.set();
    return current->promise.call();
  }

  static Routes routes() {
    Routes all = all_routes();
    all.push_back({.method = "GET", .path = "/wait", .handle = wait, .access = Access::read, .waits = true});
    all.push_back({.method = "GET", .path = "/write", .handle = wait, .access = Access::write});
    return all;
  }

  void settle(Result<Response> result) {
    client.engine().loop.post([this, result = std::move(result)] { promise.settle(result); });
  }
  void grant() {
    settle(Response{.body = "granted", .on_undelivered = [this] { undelivered.set(); }});
  }

  static inline WaitingRoute* current = nullptr;
  Latch arrived, cancelled, undelivered;
  Promise<Response> promise;
  Client client = Client::open(any_port()).value();
  ClientSlot clients{client};
  Router router{clients, routes()};
  std::optional<Server> server{std::in_place, router};
  std::optional<Caller> caller{std::in_place, server->url()};
};

TEST_F(WaitingRoute, AnswersAndKeepsTheConnection) {
  caller->get("/wait");
  ASSERT_TRUE(arrived.wait());
  grant();
  EXPECT_THAT(caller->answer(), HasSubstr("granted"));
  caller->get("/healthz");
  EXPECT_THAT(caller->answer(), HasSubstr("200 OK"));
}

TEST_F(WaitingRoute, IsCancelledWhenTheCallerHangsUpAndHearsOfALateGrant) {
  caller->get("/wait");
  ASSERT_TRUE(arrived.wait());
  caller.reset();
  EXPECT_TRUE(cancelled.wait());
  grant();
  EXPECT_TRUE(undelivered.wait());
}

TEST_F(WaitingRoute, IsCancelledAtShutdownAndTheCallerIsToldToRetry) {
  caller->get("/wait");
  ASSERT_TRUE(arrived.wait());
  const auto closing = std::async(std::launch::async, [this] { server.reset(); });
  EXPECT_TRUE(cancelled.wait());
  settle(Error(Code::cancelled, "cancelled"));
  EXPECT_THAT(caller->answer(), testing::AllOf(HasSubstr("503"), HasSubstr(R"("code":"unavailable")")));
  caller.reset();
  closing.wait();
}

TEST_F(WaitingRoute, OtherRoutesStillAnswerACallerThatHasStoppedSending) {
  caller->get("/write");
  caller->stop_sending();
  ASSERT_TRUE(arrived.wait());
  const Caller other(server->url());
  other.get("/healthz");
  other.answer();  // by now the server has had the chance to see the end of the first one's input
  grant();
  EXPECT_THAT(caller->answer(), HasSubstr("granted"));
}

}  // namespace
}  // namespace hotrow::http
