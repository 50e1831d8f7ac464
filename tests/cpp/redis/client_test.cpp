#include <gmock/gmock.h>
#include <netinet/in.h>
#include <unistd.h>

#include "base/setting.hpp"
#include "tests/cpp/redis/embedded_redis.hpp"
#include "tests/cpp/support/code_of.hpp"

namespace hotrow::redis {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using RedisClient = EmbeddedRedis;

const Script& add_script() {
  static const Script script("-- adds\nreturn redis.call('INCRBY', KEYS[1], ARGV[#ARGV])");
  return script;
}

Command add(std::int64_t amount) { return Command(add_script()).key("n").arg(amount); }

// A loopback port of our own, on which nothing answers.
class SilentPort {
 public:
  SilentPort() {
    socklen_t size = sizeof address_;
    EXPECT_EQ(bind(socket_, reinterpret_cast<sockaddr*>(&address_), size), 0);
    getsockname(socket_, reinterpret_cast<sockaddr*>(&address_), &size);
  }
  ~SilentPort() { close(socket_); }

  std::string number() const { return std::to_string(ntohs(address_.sin_port)); }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

TEST_F(RedisClient, EachPipelinedCommandGetsItsOwnReply) {
  std::vector<Call<Reply>> calls;
  calls.reserve(5000);
  for (int i = 0; i < 5000; ++i) calls.push_back(client->send(Command("ECHO").arg(i), within()));
  for (int i = 0; i < 5000; ++i) ASSERT_EQ(calls[i].get().value().text, std::to_string(i));
}

TEST_F(RedisClient, AnyBytesSurvive) {
  const std::string value = std::string("\r\n*1\r\n\0", 7) + std::string(1'000'000, 'x');
  run("SET", {"k", value});
  EXPECT_EQ(run("GET", {"k"}).text, value);
  EXPECT_TRUE(run("GET", {""}).is_nil());
}

TEST_F(RedisClient, AScriptRunsOnceAfterTheCacheIsFlushed) {
  EXPECT_EQ(client->send(add(2), within()).get().value().integer, 2);
  run("SCRIPT", {"FLUSH"});
  EXPECT_EQ(client->send(add(3), within()).get().value().integer, 5);
}

TEST_F(RedisClient, AnErrorOfTheCommandItselfIsRejected) {
  run("SET", {"n", "text"});
  const Error error = client->send(add(1), within()).get().error();
  EXPECT_EQ(error.code, Code::rejected);
  EXPECT_THAT(error.detail, HasSubstr("not an integer"));
}

TEST_F(RedisClient, ARefusedScriptIsUnavailable) {
  for (const std::string_view setting : {"maxmemory", "min-replicas-to-write"}) {
    run("CONFIG", {"SET", setting, "1"});
    EXPECT_EQ(code_of(client->send(add(1), within()).get()), Code::unavailable) << setting;
    run("CONFIG", {"SET", setting, "0"});
  }
  EXPECT_TRUE(run("GET", {"n"}).is_nil());
}

TEST_F(RedisClient, ACommandWaitsOutABusyScript) {
  run("CONFIG", {"SET", "lua-time-limit", "1"});
  Client& busy = connect();
  auto spinning = busy.send(words("EVAL", {"while true do end", "0"}), within());
  Result<Reply> refused = Reply();
  while (refused) refused = client->send(Command("PING"), within(1s)).get();
  EXPECT_EQ(code_of(refused), Code::unavailable);
  auto adding = client->send(add(1), within());
  run("SCRIPT", {"KILL"});
  EXPECT_EQ(adding.get().value().integer, 1);
  EXPECT_EQ(spinning.get().error().code, Code::rejected);
}

TEST_F(RedisClient, ACommandPastItsDeadlineIsNotSent) {
  EXPECT_EQ(code_of(client->send(add(1), Clock::now()).get()), Code::unavailable);
  EXPECT_TRUE(run("GET", {"n"}).is_nil());
}

TEST_F(RedisClient, AnUnansweredCommandIsUnknownAndItsConnectionIsLeft) {
  const std::int64_t first_connection = run("CLIENT", {"ID"}).integer;
  EXPECT_EQ(client->send(words("BLPOP", {"never", "0"}), within(300ms)).get().error().code,
            Code::outcome_unknown);
  EXPECT_GT(run("CLIENT", {"ID"}).integer, first_connection);
}

TEST_F(RedisClient, CommandsPastTheBoundAreOverloadedAndTheRestFinish) {
  auto blocking = client->send(words("BLPOP", {"gate", "0"}), within());
  const Command large = Command("EXISTS").key(std::string(8U << 20, 'x'));
  std::vector<Call<Reply>> accepted;
  accepted.reserve(8);
  for (int i = 0; i < 8; ++i) accepted.push_back(client->send(large, within()));
  EXPECT_EQ(client->send(add(1), within()).get().error().code, Code::overloaded);
  connect().send(words("LPUSH", {"gate", "open"}), within()).get().value();
  for (auto& call : accepted) EXPECT_TRUE(call.get());
  EXPECT_EQ(client->send(add(1), within()).get().value().integer, 1);
}

TEST_F(RedisClient, ClosingTellsSentFromUnsent) {
  Client& closing = connect();
  auto sent = closing.send(words("BLPOP", {"never", "0"}), within());
  while (run("INFO", {"clients"}).info("blocked_clients") != "1") continue;
  const Promise<Reply> unsent;
  loop.post([&] {
    closing.send(add(1), within()).then([unsent](Result<Reply> reply) { unsent.settle(std::move(reply)); });
    detach(closing.close());
  });
  EXPECT_EQ(sent.get().error().code, Code::outcome_unknown);
  EXPECT_EQ(code_of(unsent.call().get()), Code::unavailable);
  EXPECT_EQ(code_of(closing.send(add(1), within()).get()), Code::unavailable);
  EXPECT_TRUE(run("GET", {"n"}).is_nil());
}

TEST_F(RedisClient, AnIncarnationOutlivesAConnection) {
  const std::string before = client->incarnation("n", within()).get().value();
  EXPECT_EQ(connect().incarnation("n", within()).get().value(), before);
  EXPECT_EQ(other->send_to(before, add(4), within()).get().value().integer, 4);
}

TEST_F(RedisClient, AScriptDoesNotRunInAnotherHistoryOnTheSameConnection) {
  const std::string before = client->incarnation("n", within()).get().value();
  const SilentPort primary;
  run("REPLICAOF", {"127.0.0.1", primary.number()});
  run("REPLICAOF", {"NO", "ONE"});
  EXPECT_EQ(code_of(client->send_to(before, add(1), within()).get()), Code::unavailable);
  const std::string after = client->incarnation("n", within()).get().value();
  EXPECT_NE(after, before);
  EXPECT_EQ(client->send_to(after, add(2), within()).get().value().integer, 2);
}

TEST_F(RedisClient, TheGuardKeepsAShebangFirst) {
  static const Script script("#!lua flags=allow-oom\nreturn #ARGV");
  const std::string now = client->incarnation("n", within()).get().value();
  EXPECT_EQ(client->send_to(now, Command(script).key("n").arg(1), within()).get().value().integer, 1);
}

TEST_F(RedisClient, WithoutInfoEveryReconnectIsANewIncarnation) {
  run("ACL", {"SETUSER", "app", "on", ">secret", "~*", "+@all", "-info"});
  Client& limited = connect("app:secret@");
  const std::string before = limited.incarnation("n", within()).get().value();
  EXPECT_EQ(limited.send_to(before, add(1), within()).get().value().integer, 1);
  run("CLIENT", {"KILL", "USER", "app"});
  while (!limited.send(Command("PING"), within()).get()) continue;
  EXPECT_EQ(code_of(limited.send_to(before, add(1), within()).get()), Code::unavailable);
  EXPECT_EQ(run("GET", {"n"}).text, "1");
}

TEST_F(RedisClient, AWriteThatNoReplicaConfirmsIsUnknownAndHoldsUpNoOther) {
  Client& careful = connect("", 1);
  auto unconfirmed = careful.send(add(1).replicated(), within());
  while (run("INFO", {"clients"}).info("blocked_clients") != "1") continue;
  EXPECT_EQ(careful.send(words("INFO", {"clients"}), within()).get().value().info("blocked_clients"), "1");
  const Error error = unconfirmed.get().error();
  EXPECT_EQ(error.code, Code::outcome_unknown);
  EXPECT_THAT(error.detail, HasSubstr("0 of 1 replicas"));
}

TEST_F(RedisClient, AWrongPasswordIsNamedButNotShown) {
  run("ACL", {"SETUSER", "app", "on", ">right", "+@all"});
  EXPECT_THAT([&] { connect("app:hunter2@"); },
              testing::ThrowsMessage<BadSetting>(
                  testing::AllOf(HasSubstr("refused the user or the password"), Not(HasSubstr("hunter2")))));
}

}  // namespace
}  // namespace hotrow::redis
