#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "counter/entry.hpp"
#include "counter/merger.hpp"
#include "redis/client.hpp"

namespace hotrow::counter {

// A counter's pending counts in Redis: one call for each script. hash.lua describes what is stored.
// It belongs to the loop.
class Buffer {
 public:
  // What bounds the time for which a script blocks Redis.
  static constexpr std::size_t keys_per_script = 250;

  // A writer's place in an epoch, on one incarnation of the server.
  struct Enrolment {
    std::string incarnation;
    std::string writer;
  };
  struct Sealed {
    std::int64_t queued = 0;  // these entries and those behind them
    std::vector<Entry> entries;
  };
  enum class Verdict : char { counted = 'c', repeat = 'r', overflow = 'o' };

  Buffer(redis::Client& redis, std::string_view counter, std::optional<Duration> once_per);

  Call<std::string> incarnation(Deadline deadline) { return redis_.incarnation(hash_, deadline); }
  Call<Enrolment> join(Deadline deadline);
  // A Verdict for each increment; none if the enrolment has ended, and then nothing was done.
  Call<std::string> add(const Enrolment& enrolment, std::int64_t sequence,
                        std::span<const Increment> increments, Deadline deadline);

  Call<std::vector<Entry>> read(std::span<const RowKey> keys, Deadline deadline);
  // The entries that wait for a flush.
  Call<std::int64_t> length(Deadline deadline);

  Call<Sealed> seal(Deadline deadline);
  // Removes the oldest entries, as far as SQL has applied them.
  Call<void> drop(EntryId applied, Deadline deadline);
  // Forgets which users have counted for these keys.
  Call<void> unmark(std::span<const RowKey> keys, Deadline deadline);

 private:
  std::string marks_key(const RowKey& key) const { return hash_ + ":users:" + key; }
  std::string id_key(const std::string& id) const { return hash_ + ":id:" + id; }

  redis::Client& redis_;
  const std::string hash_;
  const std::optional<Duration> once_per_;
  std::string joined_on_;  // the incarnation of our last enrolment
  EntryId applied_;        // the latest that we know SQL to have
};

}  // namespace hotrow::counter
