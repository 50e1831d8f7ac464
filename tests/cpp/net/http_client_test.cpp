// HTTPS is tested through the program, by the features that use it.
#include "net/http_client.hpp"

#include <future>

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/response_reader.hpp"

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
    return bad.setting + ": " + bad.what() + "; " + bad.mend;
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

// Feeds a byte at a time, and expects the last one to complete the response.
HttpResponse read_slowly(std::string_view bytes, std::size_t limit = 100) {
  ResponseReader reader({.response_limit = limit});
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_EQ(reader.feed(bytes.substr(i, 1)).value(), i + 1 == bytes.size()) << i;
  }
  return reader.take();
}

TEST(ResponseReader, ReadsEachFraming) {
  EXPECT_EQ(read_slowly("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi").body, "hi");
  EXPECT_EQ(
      read_slowly("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nh\r\n1\r\ni\r\n0\r\n\r\n").body,
      "hi");
  EXPECT_EQ(read_slowly("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n").status, 204);
}

TEST(ResponseReader, StopsAtTheLimit) {
  const HttpResponse cut = read_slowly("HTTP/1.1 200 OK\r\nContent-Length: 9999999999\r\n\r\nabcd", 3);
  EXPECT_EQ(cut.body, "abc");
  EXPECT_TRUE(cut.truncated);
  EXPECT_FALSE(read_slowly("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc", 3).truncated);
}

TEST(ResponseReader, RefusesWhatIsNotHttpOrNeverEnds) {
  const std::string endless(100'000, 'a');
  for (const std::string& bytes :
       {std::string("-ERR unknown command\r\n\r\n"), "HTTP/1.1 200 OK\r\nA: " + endless,
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;" + endless}) {
    EXPECT_FALSE(ResponseReader({}).feed(bytes));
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
    url_ = "http://ann:secret@127.0.0.1:" + std::to_string(ntohs(address.sin_port)) + "/secret?secret";
  }
  ~HttpExchange() override {
    close(peer_);
    close(listener_);
  }

  Call<HttpResponse> start(Clock::duration patience = 20s) {
    std::promise<Call<HttpResponse>> started;
    loop_.post([&] {
      started.set_value(client_.send({.endpoint = endpoint_of(url_), .body = "{}"}, Clock::now() + patience));
    });
    return started.get_future().get();
  }

  void open() const { listen(listener_, 1); }

  std::string receive() {
    if (peer_ < 0) peer_ = accept4(listener_, nullptr, nullptr, 0);
    std::string text(4096, '\0');
    text.resize(std::max<ssize_t>(0, recv(peer_, text.data(), text.size(), 0)));
    return text;
  }

  void answer(std::string_view bytes) const {
    EXPECT_EQ(send(peer_, bytes.data(), bytes.size(), 0), std::ssize(bytes));
    shutdown(peer_, SHUT_WR);
  }

 private:
  Loop loop_;
  HttpClient client_{loop_};
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  int peer_ = -1;
  std::string url_;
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

}  // namespace
}  // namespace hotrow::net
