#include "event/stored_lines.hpp"

#include <array>

#include <fmt/core.h>

#include "base/json.hpp"
#include "tests/cpp/support/property.hpp"

namespace hotrow::event {
namespace {

std::vector<Event> read_all(std::string_view text) {
  std::vector<Event> events;
  for (LineReader lines(text); lines.next();) lines.read(events.emplace_back());
  return events;
}

// It is made of the few pieces that mean something in a line, so that texts often repeat.
std::string awkward_text() {
  constexpr std::array pieces{",",          "\t", "\x01", "\n", "\"", "}", "id", "\\", R"(","subject":)",
                              R"(,"data":)"};
  std::string text;
  for (int left = support::pick(0, 3); left > 0; --left)
    text += pieces.at(support::pick(0, pieces.size() - 1));
  return text;
}

NewEvent awkward_event() {
  NewEvent event{.type = support::one_in(2) ? "a.b" : "c.d", .subject = awkward_text()};
  json::Array values;
  for (int left = support::pick(0, 4); left > 0; --left)
    values.push_back(json::from(support::one_in(3) ? event.subject : awkward_text()));
  event.data = json::write(json::Object{{"id", std::move(values)}});
  if (support::one_in(3)) event.traceparent = "00-ab-cd-01";
  return event;
}

TEST(StoredLines, GiveBackEachEventAsItWas) {
  EXPECT_TRUE(support::holds(300, [] {
    std::vector<NewEvent> written(support::pick(1, 8));
    LineWriter lines;
    for (NewEvent& event : written) lines.add(event = awkward_event());
    const std::vector<Event> events = read_all(lines.text());
    RC_ASSERT(events.size() == written.size());
    for (std::size_t i = 0; i < events.size(); ++i) {
      RC_ASSERT(events[i].type == std::string(written[i].type));
      RC_ASSERT(events[i].subject == written[i].subject);
      RC_ASSERT(events[i].data == written[i].data);
      RC_ASSERT(events[i].traceparent == written[i].traceparent);
    }
  }));
}

TEST(StoredLines, RepeatNothingButTheSubject) {
  LineWriter lines;
  for (const std::string id : {"81", "82"})
    lines.add({"reservation.held", id, fmt::format(R"({{"id":"{}","state":"held"}})", id)});
  EXPECT_EQ(lines.text(),
            "{\"type\":\"reservation.held\",\"subject\":\"81\",\"data\":{\"id\":\x01,\"state\":\"held\"}}\n"
            "\t\"subject\":\"82\",\t\t\n");
}

}  // namespace
}  // namespace hotrow::event
