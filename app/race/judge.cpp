#include "app/race/judge.hpp"

#include <algorithm>

#include "base/assert.hpp"

namespace hotrow::race {
namespace {

std::int64_t excess(std::int64_t amount, std::int64_t over) {
  return std::max<std::int64_t>(amount - over, 0);
}

}  // namespace

void Answers::count(Outcome outcome) {
  switch (outcome) {
    case Outcome::done: ++done; break;
    case Outcome::refused: ++refused; break;
    case Outcome::queued: ++queued; break;
    case Outcome::gave_up: ++gave_up; break;
  }
}

Judgement judge(const FinalCounts& counts, const Answers& answers) {
  Judgement found{
      .lost_updates = excess(counts.recorded, counts.applied),
      .doubled_updates = excess(counts.applied, counts.recorded),
      .oversold = excess(counts.recorded, counts.limit.value_or(counts.recorded)),
      .false_answers =
          excess(answers.done, counts.recorded) + excess(counts.recorded, answers.done + answers.queued),
  };
  if (found.lost_updates + found.doubled_updates + found.oversold + found.false_answers > 0) {
    found.verdict = Judgement::Verdict::wrong;
  } else if (counts.found != counts.expected) {
    found.verdict = Judgement::Verdict::incomplete;
  }
  return found;
}

std::string_view to_string(Judgement::Verdict verdict) {
  switch (verdict) {
    case Judgement::Verdict::correct: return "correct";
    case Judgement::Verdict::incomplete: return "incomplete";
    case Judgement::Verdict::wrong: return "wrong";
  }
  return {};
}

double percentile(std::span<const double> sorted, std::size_t percent) {
  HOTROW_ASSERT(!sorted.empty());
  return sorted[(sorted.size() * percent + 99) / 100 - 1];
}

}  // namespace hotrow::race
