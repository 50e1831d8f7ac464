#include <condition_variable>
#include <deque>

#include <fmt/core.h>

#include "tests/cpp/redis/embedded_redis.hpp"

namespace hotrow::redis {
namespace {

// Keeps a subscription's notices, as text, for the test's thread.
class Inbox {
 public:
  Listener listener() const {
    return [state = state_](const Notice& notice) {
      const std::lock_guard lock(state->mutex);
      state->notices.push_back(text_of(notice));
      state->arrived.notify_one();
    };
  }

  std::string next() const {
    std::unique_lock lock(state_->mutex);
    const auto any = [&] { return !state_->notices.empty(); };
    if (!state_->arrived.wait_for(lock, std::chrono::seconds(20), any)) return "nothing";
    std::string notice = std::move(state_->notices.front());
    state_->notices.pop_front();
    return notice;
  }

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable arrived;
    std::deque<std::string> notices;
  };

  static std::string text_of(const Notice& notice) {
    switch (notice.kind) {
      case Notice::Kind::established: return "established";
      case Notice::Kind::lost: return "lost";
      case Notice::Kind::denied: return "denied";
      case Notice::Kind::message: break;
    }
    return fmt::format("{}={}", notice.channel, notice.payload);
  }

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// The parameter is whether the channels are sharded.
class RedisSubscription : public EmbeddedRedis, public testing::WithParamInterface<bool> {
 protected:
  static Subscription listen(Client& on, const Inbox& inbox, std::vector<std::string> names) {
    return on.subscribe({.names = std::move(names), .sharded = GetParam()}, inbox.listener());
  }

  // The number of connections that heard it.
  std::int64_t publish(std::string_view channel, std::string_view payload) {
    return run(GetParam() ? "SPUBLISH" : "PUBLISH", {channel, payload}).integer;
  }

  void wait_until_left(std::string_view channel) {
    const Deadline deadline = within();
    while (run("PUBSUB", {GetParam() ? "SHARDNUMSUB" : "NUMSUB", channel})[1].integer > 0) {
      ASSERT_LT(Clock::now(), deadline);
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Redis, RedisSubscription, testing::Bool(),
                         [](const auto& test) { return test.param ? "sharded" : "classic"; });

TEST_P(RedisSubscription, HearsEveryChannelOnceEstablished) {
  const Inbox inbox;
  const Subscription subscription = listen(*client, inbox, {"a", "b"});
  ASSERT_EQ(inbox.next(), "established");
  publish("b", "1");
  run(GetParam() ? "PUBLISH" : "SPUBLISH", {"a", "of the other kind"});
  publish("a", "2");
  EXPECT_EQ(inbox.next(), "b=1");
  EXPECT_EQ(inbox.next(), "a=2");
}

TEST_P(RedisSubscription, AChannelIsLeftWithItsLastSubscription) {
  const Inbox first;
  const Inbox second;
  Subscription leaving = listen(*client, first, {"shared", "own"});
  Subscription staying = listen(*client, second, {"shared"});
  ASSERT_EQ(first.next(), "established");
  ASSERT_EQ(second.next(), "established");
  leaving = {};
  wait_until_left("own");
  EXPECT_EQ(publish("shared", "1"), 1);
  EXPECT_EQ(second.next(), "shared=1");
  staying = {};
  wait_until_left("shared");
}

TEST_P(RedisSubscription, ComesBackAfterABreakAndSaysSo) {
  const Inbox inbox;
  const Subscription subscription = listen(*client, inbox, {"a"});
  ASSERT_EQ(inbox.next(), "established");
  run("CLIENT", {"KILL", "TYPE", "pubsub"});
  EXPECT_EQ(inbox.next(), "lost");
  ASSERT_EQ(inbox.next(), "established");
  EXPECT_FALSE(client->send(Command("SHUTDOWN"), within()).get());
  EXPECT_EQ(inbox.next(), "lost");
  ASSERT_EQ(inbox.next(), "established");
  publish("a", "1");
  EXPECT_EQ(inbox.next(), "a=1");
}

TEST_P(RedisSubscription, ADeniedOneIsToldAndDisturbsNoOther) {
  run("ACL", {"SETUSER", "app", "on", ">secret", "+@all", "&ours:*"});
  Client& limited = connect("app:secret@");
  const Inbox allowed;
  const Inbox denied;
  const Subscription refused = listen(limited, denied, {"ours:a", "theirs"});
  const Subscription kept = listen(limited, allowed, {"ours:a"});
  EXPECT_EQ(denied.next(), "denied");
  ASSERT_EQ(allowed.next(), "established");
  publish("ours:a", "1");
  EXPECT_EQ(allowed.next(), "ours:a=1");
}

TEST_P(RedisSubscription, ManyThatComeAndGoLeaveNothingBehind) {
  const Inbox inbox;
  const Subscription kept = listen(*client, inbox, {"kept"});
  ASSERT_EQ(inbox.next(), "established");
  for (int i = 0; i < 300; ++i) {
    const Inbox passing;
    const Subscription brief = listen(*client, passing, {"brief", "kept"});
    if (i % 3 == 2) {
      ASSERT_EQ(passing.next(), "established");
    }
  }
  wait_until_left("brief");
  publish("kept", "1");
  EXPECT_EQ(inbox.next(), "kept=1");
}

}  // namespace
}  // namespace hotrow::redis
