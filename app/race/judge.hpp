// From what the requests were told and what the stores contain to a verdict. These rules are pure.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace hotrow::race {

enum class Outcome {
  done,
  refused,  // sold out, or cancelled already
  queued,   // to be decided later
  gave_up,
};

// How many requests ended with each Outcome.
struct Answers {
  void count(Outcome outcome);

  std::int64_t done = 0;
  std::int64_t refused = 0;
  std::int64_t queued = 0;
  std::int64_t gave_up = 0;
};

// What the requests cost, beyond what the SQL and Redis clients count by themselves.
struct ExtraCost {
  std::int64_t retries = 0;
  std::int64_t kafka_messages = 0;
  std::int64_t search_requests = 0;
};

// What the stores contain after a phase.
struct FinalCounts {
  std::int64_t expected = 0;  // the hot number, had every request been served and none lost
  std::int64_t found = 0;
  std::int64_t recorded = 0;          // the changes that took place: purchases, views or cancelled orders
  std::int64_t applied = 0;           // how far the hot number has moved
  std::optional<std::int64_t> limit;  // how many changes there may be
};

// Whether a strategy was correct, and the errors that were found.
struct Judgement {
  enum class Verdict {
    correct,
    incomplete,  // the data agrees with the answers, but requests that should have succeeded did not
    wrong,
  };

  Verdict verdict = Verdict::correct;
  std::int64_t lost_updates = 0;
  std::int64_t doubled_updates = 0;
  std::int64_t oversold = 0;
  std::int64_t false_answers = 0;  // "done" without a change on record, or the other way round
};

// Compares the stores with the answers, to find lost or doubled updates, overselling and false answers.
Judgement judge(const FinalCounts& counts, const Answers& answers);
std::string_view to_string(Judgement::Verdict verdict);

// By nearest rank. `sorted` is not empty.
double percentile(std::span<const double> sorted, std::size_t percent);

}  // namespace hotrow::race
