#include "event/outbox.hpp"

#include <fmt/core.h>

#include "base/time.hpp"
#include "event/stored_lines.hpp"
#include "sql/values_table.hpp"

namespace hotrow::event {

void Outbox::append(sql::Pipeline& pipeline, std::span<const NewEvent> events) {
  constexpr std::size_t row_bytes = 128U << 10;  // a reader that wants one event loads its whole row
  if (events.empty()) return;
  sql::Insert insert(dialect_.own("event") + " (source, first_id, last_id, time_ms, events)");
  std::int64_t last_id = last_event_id();
  while (!events.empty()) {
    const std::int64_t first_id = last_id + 1;
    LineWriter lines;
    for (; !events.empty() && lines.full_bytes() < row_bytes; events = events.subspan(1), ++last_id)
      lines.add(events.front());
    insert.row(fmt::format("{}, {}, {}, {}, {}", dialect_.text(source_), first_id, last_id, to_ms(now()),
                           dialect_.text(lines.text())));
  }
  insert.add_to(pipeline);
  pipeline.add(fmt::format("UPDATE {} SET last_id = {} WHERE name = {}", dialect_.own("source"), last_id,
                           dialect_.text(source_)));
}

}  // namespace hotrow::event
