#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "counter/entry.hpp"
#include "counter/like_rules.hpp"
#include "counter/rules.hpp"
#include "redis/client.hpp"

namespace hotrow::counter {

// How long start-up and a check wait for Redis.
inline constexpr Duration start_timeout = std::chrono::seconds(15);

// A counter's pending counts in Redis: one call for each script. hash.lua describes what is stored.
// It belongs to the loop. Its calls fail as those of redis::Client do.
class Buffer {
 public:
  // What bounds the time for which a script blocks Redis.
  static constexpr std::size_t keys_per_script = 250;

  // A writer's place in an epoch, on one incarnation of the server.
  struct WriterSession {
    std::string incarnation;
    std::string writer;
    std::string id;  // of the counter
  };
  struct Sealed {
    std::int64_t queued = 0;  // these entries and those behind them
    std::vector<Entry> entries;
    std::int64_t dropped = 0;  // up to where some database has applied their epoch
  };
  struct Summary {
    std::int64_t entries = 0;  // that wait for a flush
    EntryId last_dropped;      // with no epoch if there is none
    Time marks_last_until;
  };
  struct Settings {
    std::string counter;
    std::string id;
    std::string location;               // of the database
    std::optional<Duration> marks_for;  // none unless Redis keeps the marks
  };
  enum class Verdict : char { counted = 'c', repeat = 'r', overflow = 'o' };

  // These three are for any thread.
  static std::string hash_of(const redis::Client& redis, std::string_view id);
  static Call<Summary> summary(redis::Client& redis, std::string_view id, Deadline deadline);
  // The id under which a database at `location` last added to the counter, or an empty string.
  static Call<std::string> last_id_at(redis::Client& redis, std::string_view counter,
                                      std::string_view location, Deadline deadline);

  Buffer(redis::Client& redis, Settings settings);

  const Settings& settings() const { return settings_; }
  const std::string& hash() const { return hash_; }
  // The Redis keys that remember who has counted for a row, and that an add's id was used.
  std::string marks_key(const RowKey& key) const { return hash_ + ":users:" + key; }
  std::string id_key(const std::string& id) const { return hash_ + ":id:" + id; }

  // As redis::Client::incarnation(), for the server that has this counter.
  Call<std::string> incarnation(Deadline deadline) { return redis_.incarnation(hash_, deadline); }
  // Starts a session for add(), on the server's present incarnation.
  Call<WriterSession> join(Deadline deadline);
  // A Verdict for each increment; none if the session has ended, and then nothing was done.
  Call<std::string> add(const WriterSession& session, std::int64_t sequence,
                        std::span<const Increment> increments, Deadline deadline);

  // The pending entries of these keys, whether sealed or not. It changes nothing.
  Call<std::vector<Entry>> read(std::span<const RowKey> keys, Deadline deadline);
  // For each of these, whether it exists and has not lapsed. It needs `marks_for`, and changes nothing.
  Call<std::vector<bool>> find_marks(std::span<const Mark> marks, Deadline deadline);
  // The entries that wait for a flush.
  Call<std::int64_t> length(Deadline deadline);

  // Returns the oldest entries, whose amounts no longer change from then on. They stay until drop().
  Call<Sealed> seal(Deadline deadline);
  // Removes the oldest entries, as far as SQL has applied them.
  Call<void> drop(EntryId applied, Deadline deadline);
  // Forgets which users have counted for these keys.
  Call<void> unmark(std::span<const RowKey> keys, Deadline deadline);

 private:
  redis::Client& redis_;
  Settings settings_;
  std::string hash_;
  std::string joined_on_;  // the incarnation of our last session
  EntryId applied_;        // the latest that we know SQL to have
};

// The Buffer that takes a counter's adds, and former ones that may still have counts. There is a former one
// only for a moment: after the counter's id has changed, and in an upgrade. It belongs to the loop.
//
// Keep a Buffer's pointer for as long as a write to it is under way. That keeps it from being forgotten.
class Buffers {
 public:
  using Pointer = std::shared_ptr<Buffer>;

  explicit Buffers(Buffer first) : all_{std::make_shared<Buffer>(std::move(first))} {}

  // The Buffer that takes new adds.
  const Pointer& current() const { return all_.back(); }
  // The current one comes last.
  const std::vector<Pointer>& all() const { return all_; }

  // Makes `next` the current Buffer, and the current one a former one.
  void switch_to(Buffer next) { all_.push_back(std::make_shared<Buffer>(std::move(next))); }
  // Adds a Buffer that is only to be read and flushed.
  void add_former(Buffer former) { all_.insert(all_.begin(), std::make_shared<Buffer>(std::move(former))); }
  // Whether it will take no more adds from this instance.
  bool is_finished(std::size_t index) const {
    return index + 1 < all_.size() && all_[index].use_count() == 1;
  }
  // Removes a former Buffer, once it is finished and has been drained.
  void forget(const Pointer& former) { std::erase(all_, former); }

 private:
  std::vector<Pointer> all_;
};

}  // namespace hotrow::counter
