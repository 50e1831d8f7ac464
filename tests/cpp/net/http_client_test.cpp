// HTTPS is tested through the program, by the features that use it.
#include "net/http_client.hpp"

#include <future>
#include <optional>

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace hotrow::net {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Endpoint endpoint_of(std::string_view url, const Headers& headers = {}) {
  return parse_endpoint(Setting("job"), "post", url, headers);
}

std::string refusal_of(std::string_view url, const Headers& headers = {}) {
  try {
    endpoint_of(url, headers);
  } catch (const BadSetting& bad) {
    return bad.setting + ": " + bad.what() + "; " + bad.fix;
  }
  return "accepted";
}

TEST(Endpoint, ReadsAUrl) {
  const Endpoint full = endpoint_of("https://ann:p%40ss@[::1]:8443/a%20b?c=d");
  EXPECT_EQ(full.address, (Address{"::1", 8443}));
  EXPECT_EQ(full.path + full.query, "/a%20b?c=d");
  EXPECT_EQ(full.headers, (Headers{{"Authorization", "Basic YW5uOnBAc3M="}, {"Host", "[::1]:8443"}}));
  EXPECT_EQ(endpoint_of("https://shop.test").address.port, 443);
  EXPECT_EQ(endpoint_of("http://shop.test").address.port, 80);
  EXPECT_EQ(endpoint_of("http://shop.test").path, "/");
}

TEST(Endpoint, RefusesABadUrlWithoutQuotingIt) {
  for (const auto* url : {"", "secret", "ftp://secret", "http://", "http://u:secret/@h", "http://h/se cret",
                          "http://h:0/secret", "http://h:65536/secret", "http://h/#secret", "http://h%0A/"}) {
    EXPECT_THAT(refusal_of(url), AllOf(StartsWith("job.post: "), Not(HasSubstr("secret")))) << url;
  }
}

TEST(Endpoint, RefusesHeadersThatWouldNotStayText) {
  for (const Headers& headers :
       {Headers{{"A", "secret\r\nB: c"}}, Headers{{"A: secret", "b"}}, Headers{{"", ""}},
        Headers{{"content-length", "1"}}, Headers{{"authorization", "secret"}}}) {
    EXPECT_THAT(refusal_of("http://u:p@h", headers),
                AllOf(StartsWith("job.headers"), Not(HasSubstr("secret"))));
  }
}

// Plays the server for one request, on the test's thread.
class HttpExchange : public testing::Test {
 public:
  HttpExchange() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(listener_, reinterpret_cast<sockaddr*>(&address), size), 0);
    getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
    address_ = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  }
  ~HttpExchange() override {
    close(peer_);
    close(listener_);
  }

  const std::string& address() const { return address_; }

  Call<HttpResponse> start(HttpRequest request, Clock::duration timeout = 20s) {
    std::promise<Call<HttpResponse>> started;
    loop_.post([&] { started.set_value(client_->send(request, Clock::now() + timeout)); });
    return started.get_future().get();
  }

  HttpRequest secret_request() const {
    return {.endpoint = endpoint_of("http://ann:secret@" + address_ + "/secret?secret"), .body = "{}"};
  }

  Call<HttpResponse> start(Clock::duration timeout = 20s) { return start(secret_request(), timeout); }

  // The server stays on the line, so the bytes alone must end the call.
  Result<HttpResponse> read_slowly(std::string_view bytes, std::size_t limit = 100) {
    HttpRequest request = secret_request();
    request.response_limit = limit;
    auto call = start_again(request);
    for (const char byte : bytes) write({&byte, 1});
    return call.get();
  }

  // Returns once the request has arrived, on a new connection.
  Call<HttpResponse> start_again(const HttpRequest& request) {
    close(std::exchange(peer_, -1));
    open();
    auto call = start(request);
    receive();
    return call;
  }

  bool has_new_connection() const {
    pollfd listening{.fd = listener_, .events = POLLIN};
    return poll(&listening, 1, 0) > 0;
  }

  void destroy_client() { client_.reset(); }

  // The client may have hung up already.
  void write(std::string_view bytes) const { send(peer_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }
  void hang_up() const { shutdown(peer_, SHUT_WR); }

  void open() const { listen(listener_, 1); }

  std::string receive() {
    if (peer_ < 0) peer_ = accept4(listener_, nullptr, nullptr, 0);
    std::string text(4096, '\0');
    text.resize(std::max<ssize_t>(0, recv(peer_, text.data(), text.size(), 0)));
    return text;
  }

  void answer(std::string_view bytes) const {
    EXPECT_EQ(send(peer_, bytes.data(), bytes.size(), 0), std::ssize(bytes));
    hang_up();
  }

 private:
  Loop loop_;
  std::optional<HttpClient> client_{loop_};
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  int peer_ = -1;
  std::string address_;
};

TEST_F(HttpExchange, SendsTheRequestAndReadsUntilTheEnd) {
  open();
  auto call = start();
  EXPECT_THAT(receive(),
              AllOf(StartsWith("POST /secret?secret HTTP/1.1\r\n"), HasSubstr("Authorization: Basic "),
                    HasSubstr("\r\nContent-Length: 2\r\n"), EndsWith("\r\n\r\n{}")));
  answer("HTTP/1.0 503 Busy\r\n\r\nlater");
  const HttpResponse response = call.get().value();
  EXPECT_EQ(response.status, 503);
  EXPECT_EQ(response.body, "later");
}

TEST_F(HttpExchange, ARefusedConnectionSentNothing) {
  const Error error = start().get().error();
  EXPECT_EQ(error.code, Code::unavailable);
  EXPECT_THAT(error.detail, AllOf(StartsWith("cannot reach 127.0.0.1:"), Not(HasSubstr("secret"))));
}

TEST_F(HttpExchange, HalfAnAnswerIsUnknown) {
  open();
  auto call = start();
  receive();
  answer("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nab");
  EXPECT_EQ(call.get().error().code, Code::outcome_unknown);
}

TEST_F(HttpExchange, GivesUpAtTheDeadline) {
  open();
  EXPECT_THAT(start(50ms).get().error().detail, EndsWith("timed out"));
}

TEST_F(HttpExchange, CancellingHangsUp) {
  open();
  auto call = start();
  receive();
  call.canceller()();
  EXPECT_EQ(call.get().error().code, Code::cancelled);
  EXPECT_EQ(receive(), "");
}

TEST_F(HttpExchange, DestroyingTheClientHangsUp) {
  auto call = start_again(secret_request());
  destroy_client();
  EXPECT_EQ(call.get().error().code, Code::cancelled);
  EXPECT_EQ(receive(), "");
}

TEST_F(HttpExchange, ASilentServerDelaysNoOtherRequest) {
  auto waiting = start_again(secret_request());
  EXPECT_THAT(start(50ms).get().error().detail, EndsWith("timed out"));
  answer("HTTP/1.1 204 No Content\r\n\r\n");
  EXPECT_EQ(waiting.get().value().status, 204);
}

TEST_F(HttpExchange, ReadsEachFraming) {
  EXPECT_EQ(read_slowly("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi").value().body, "hi");
  EXPECT_EQ(read_slowly("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nh\r\n1\r\ni\r\n0\r\n\r\n")
                .value()
                .body,
            "hi");
  EXPECT_EQ(read_slowly("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n").value().status, 204);
}

TEST_F(HttpExchange, StopsAtTheLimit) {
  const HttpResponse cut =
      read_slowly("HTTP/1.1 200 OK\r\nContent-Length: 9999999999\r\n\r\nabcd", 3).value();
  EXPECT_EQ(cut.body, "abc");
  EXPECT_TRUE(cut.truncated);
  EXPECT_FALSE(read_slowly("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc", 3).value().truncated);
}

TEST_F(HttpExchange, RefusesWhatIsNotHttpOrNeverEnds) {
  const std::string endless(200'000, 'a');
  std::string many_headers = "HTTP/1.1 200 OK\r\n";
  while (many_headers.size() < 100'000) many_headers += "A: secret\r\n";
  for (const std::string& bytes :
       {std::string("-ERR unknown command\r\n\r\n"), "HTTP/1.1 200 OK\r\nA: " + endless, many_headers}) {
    auto call = start_again(secret_request());
    write(bytes);
    const Error error = call.get().error();
    EXPECT_EQ(error.code, Code::outcome_unknown);
    EXPECT_THAT(error.detail, AllOf(HasSubstr("not valid HTTP"), Not(HasSubstr("secret"))));
  }
}

TEST_F(HttpExchange, AnAnswerThatStopsEarlyIsUnknown) {
  for (const std::string& bytes :
       {std::string(), std::string("HTTP/1.1 200 OK\r\nA: b\r\n"),
        std::string("HTTP/1.1 100 Continue\r\n\r\n"),
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;" + std::string(100'000, 'a')}) {
    auto call = start_again(secret_request());
    write(bytes);
    hang_up();
    EXPECT_EQ(call.get().error().code, Code::outcome_unknown) << bytes.substr(0, 50);
    EXPECT_FALSE(has_new_connection());
  }
}

TEST_F(HttpExchange, FollowsNoRedirect) {
  const std::string redirect =
      "HTTP/1.1 307 Moved\r\nLocation: http://" + address() + "/other\r\nContent-Length: 0\r\n\r\n";
  EXPECT_EQ(read_slowly(redirect).value().status, 307);
  EXPECT_FALSE(has_new_connection());
}

TEST_F(HttpExchange, SendsThePathAndTheHeadersAsTheyAre) {
  open();
  const Headers headers{{"Empty", ""}, {"Host", "shop.test"}};
  auto call =
      start({.endpoint = endpoint_of("http://" + address() + "/a/../%2e?b=%20", headers), .method = "GET"});
  EXPECT_EQ(receive(),
            "GET /a/../%2e?b=%20 HTTP/1.1\r\nHost: shop.test\r\nContent-Length: 0\r\nEmpty:\r\nUser-Agent: "
            "hotrow/" HOTROW_VERSION "\r\nConnection: close\r\n\r\n");
}

TEST_F(HttpExchange, SendsALargeBodyWithoutAskingFirst) {
  open();
  HttpRequest request = secret_request();
  request.body.assign(2U << 20, 'x');
  auto call = start(request);
  std::string received = receive();
  EXPECT_THAT(received, Not(HasSubstr("Expect")));
  const std::size_t size = received.find("\r\n\r\n") + 4 + request.body.size();
  for (std::string more = "x"; received.size() < size && !more.empty(); received += more) more = receive();
  EXPECT_TRUE(received.ends_with(request.body));
  answer("HTTP/1.1 204 No Content\r\n\r\n");
  EXPECT_EQ(call.get().value().status, 204);
}

TEST_F(HttpExchange, AnEscapedHostIsNotReadAsAUrl) {
  open();
  EXPECT_THAT(start({.endpoint = endpoint_of("http://ann%40" + address())}).get().error().detail,
              EndsWith("that is no host name"));
  EXPECT_FALSE(has_new_connection());
}

}  // namespace
}  // namespace hotrow::net
