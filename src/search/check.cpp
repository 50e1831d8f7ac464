#include "search/check.hpp"

#include <fmt/core.h>

#include "search/index.hpp"

namespace hotrow::search {
namespace {

Call<void> probe(Loop* loop, Index* index, Deadline deadline) {
  co_await loop->enter();
  const std::vector<RowKey> keys{"1"};
  const Lookup lookup = (co_await index->look_up(keys, deadline)).value();
  for (const auto& [key, verdict] : lookup.others) {
    if (verdict.kind == Verdict::Kind::busy) co_return Error(Code::unavailable, verdict.reason);
  }
  co_return done;
}

}  // namespace

Finding check(const std::string& subject, const CounterConfig::Search& config, Duration patience) {
  Loop loop;
  Index index(loop, config);
  const Result<void> probed = probe(&loop, &index, Clock::now() + patience).get();
  loop.stop();
  if (probed) return {.subject = subject, .text = fmt::format("reached the index \"{}\"", config.index)};
  return {
      .level = Finding::Level::warning,
      .subject = subject,
      .text = probed.error().detail,
      .mend =
          "start the server, create the index, or correct the URL and credentials; until then counts wait"};
}

}  // namespace hotrow::search
