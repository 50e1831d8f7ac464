#include <gmock/gmock.h>

#include "base/setting.hpp"
#include "redis/command.hpp"
#include "redis/refusal.hpp"
#include "redis/reply.hpp"
#include "redis/url.hpp"

namespace hotrow::redis {
namespace {

using testing::ElementsAre;

TEST(RedisUrl, GivesTheLoginDecoded) {
  const Url url = parse_url("redis://a%40pp:p%2Fw+d%3A@db.test:7000/3", "");
  EXPECT_THAT(url.addresses, ElementsAre(Address{"db.test", 7000}));
  EXPECT_EQ(url.login.user, "a@pp");
  EXPECT_EQ(url.login.password, "p/w+d:");
  EXPECT_EQ(url.login.database, 3);
  EXPECT_FALSE(url.tls);
}

TEST(RedisUrl, TakesALoneWordForThePassword) {
  for (const char* text : {"redis://secret@h", "redis://:secret@h/"}) {
    const Url url = parse_url(text, "");
    EXPECT_EQ(url.login.user, "");
    EXPECT_EQ(url.login.password, "secret");
    EXPECT_THAT(url.addresses, ElementsAre(Address{"h", 6379}));
  }
}

TEST(RedisUrl, ListsSentinels) {
  const Url url =
      parse_url("rediss+sentinel://:a,b@one,[::1]:5/shop/2?sentinel_password=x+y&ca=ca.pem", "/etc/shop");
  EXPECT_EQ(url.kind, Url::Kind::sentinel);
  EXPECT_THAT(url.addresses, ElementsAre(Address{"one", 26379}, Address{"::1", 5}));
  EXPECT_EQ(url.primary_name, "shop");
  EXPECT_EQ(url.login.password, "a,b");
  EXPECT_EQ(url.login.database, 2);
  EXPECT_EQ(url.sentinel_login.password, "x+y");
  EXPECT_EQ(url.tls->ca, "/etc/shop/ca.pem");
}

TEST(RedisUrl, StartsARelativeSocketAtTheFolder) {
  EXPECT_EQ(parse_url("unix:r.sock", "/etc/shop").addresses.front().host, "/etc/shop/r.sock");
  EXPECT_EQ(parse_url("unix:///run/r%20.sock?db=1", "/etc/shop").addresses.front().host, "/run/r .sock");
}

TEST(RedisUrl, RefusesWhatIsWrongWithoutQuotingIt) {
  for (const char* text : {"",
                           "hunter2",
                           "http://:hunter2@h",
                           "redis://",
                           "redis://:hunter2@",
                           "redis://:hunter2@h:0",
                           "redis://:hunter2@h:65536",
                           "redis://:hunter2@h:x",
                           "redis://:hunter2@h/-1",
                           "redis://:hunter2@h/1/2",
                           "redis://:hunter2@a,b",
                           "redis://:hunter2 @h",
                           "redis://:x#hunter2@h",
                           "redis://:x?hunter2@h",
                           "redis://h?hunter2",
                           "redis://:hunter2@h?ca=ca.pem",
                           "redis+sentinel://:hunter2@h",
                           "redis+sentinel://app:1/hunter2@h",
                           "redis+cluster://:hunter2@h/1",
                           "redis+cluster://:hunter2@h,",
                           "unix://hunter2/r.sock",
                           "unix://"}) {
    EXPECT_THAT([&] { parse_url(text, ""); },
                testing::ThrowsMessage<BadSetting>(Not(testing::HasSubstr("hunter2"))))
        << text;
  }
}

TEST(RedisRefusal, IsToldFromAFailure) {
  const std::vector<std::pair<std::string, Refusal>> cases{
      {"LOADING Redis is loading the dataset in memory", Refusal::transient},
      {"BUSYKEY Target key name already exists.", Refusal::none},
      {"READONLY You can't write against a read only replica. script: ab, on @user_script:1.",
       Refusal::demoted},
      {"ERR Error running script (call to f_ab): @user_script:1: @user_script: 1: -READONLY You can't write",
       Refusal::demoted},
      {"ERR Error running script (call to f_ab): @user_script:1: WRONGTYPE Operation", Refusal::none},
      {"ERR no such field: -OOM x", Refusal::none},
      {"", Refusal::none},
  };
  for (const auto& [error, refusal] : cases) EXPECT_EQ(classify_error(error), refusal) << error;
}

TEST(RedisRefusal, ARedirectWithoutAHostStaysOnIt) {
  const Address from{"here", 1};
  EXPECT_EQ(redirect_target("MOVED 3999 there:6381", from), (Address{"there", 6381}));
  EXPECT_EQ(redirect_target("ASK 3999 ::1:6381", from), (Address{"::1", 6381}));
  EXPECT_EQ(redirect_target("MOVED 3999 :6381", from), (Address{"here", 6381}));
  EXPECT_EQ(redirect_target("MOVED 3999", from), std::nullopt);
}

TEST(RedisReader, WaitsForAWholeReply) {
  const std::string_view bytes = "*4\r\n:-9223372036854775808\r\n$-1\r\n*1\r\n$2\r\n\r\n\r\n-ERR inner\r\n";
  Reader reader;
  for (const char& byte : bytes) {
    EXPECT_FALSE(reader.next().value());
    reader.feed({&byte, 1});
  }
  const Reply reply = reader.next().value().value();
  EXPECT_EQ(reply[0].integer, std::numeric_limits<std::int64_t>::min());
  EXPECT_TRUE(reply[1].is_nil());
  EXPECT_EQ(reply[2][0].text, "\r\n");
  EXPECT_TRUE(reply[3].is_error());
}

TEST(RedisReader, RefusesAnotherProtocol) {
  Reader reader;
  reader.feed("HTTP/1.1 400 Bad Request\r\n");
  EXPECT_FALSE(reader.next());
}

TEST(RedisSlot, FollowsTheHashTag) {
  EXPECT_EQ(slot_of("123456789"), 0x31C3);  // the check value of the Cluster specification
  EXPECT_EQ(slot_of("a{tag}b{other}"), slot_of("tag"));
  EXPECT_EQ(slot_of("}a{{tag}}"), slot_of("{tag"));
  EXPECT_NE(slot_of("a{}{tag}"), slot_of("tag"));
  EXPECT_NE(slot_of("a{}{tag}"), slot_of(""));
}

}  // namespace
}  // namespace hotrow::redis
