#include "event/stored_lines.hpp"

#include <algorithm>
#include <utility>

#include "base/json.hpp"

namespace hotrow::event {
namespace {

constexpr char same_field = '\t';
constexpr char own_subject = '\x01';

// Removes the text up to `mark`, and the mark, and returns that text.
std::string_view cut(std::string_view& text, std::string_view mark) {
  const std::string_view before = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(text.size(), before.size() + mark.size()));
  return before;
}

// Removes the first field with its comma, if it has one, and returns both.
std::string_view cut_field(std::string_view& line) {
  const std::string_view field = line.substr(0, std::min(line.find(','), line.size()) + 1);
  line.remove_prefix(field.size());
  return field;
}

}  // namespace

void LineWriter::add(const NewEvent& event) {
  std::swap(line_, previous_);
  line_ = '{';
  if (!event.traceparent.empty()) line_.append(R"("traceparent":")").append(event.traceparent).append("\",");
  line_.append(R"("type":")").append(event.type).append(R"(","subject":)");
  const std::size_t subject_start = line_.size();
  json::append_text(line_, event.subject);
  const std::size_t subject_size = line_.size() - subject_start;
  const std::size_t repeat = event.data.find(std::string_view(line_).substr(subject_start));
  line_ += R"(,"data":)";
  full_bytes_ += line_.size() + event.data.size();
  line_.append(event.data, 0, repeat);
  if (repeat != std::string::npos) (line_ += own_subject).append(event.data, repeat + subject_size);
  line_ += '}';

  for (std::string_view line = line_, previous = previous_; !line.empty();) {
    if (const std::string_view field = cut_field(line); field == cut_field(previous)) {
      text_ += same_field;
    } else {
      text_ += field;
    }
  }
  text_ += '\n';
}

bool LineReader::next() {
  if (rest_.empty()) return false;
  std::swap(line_, previous_);
  line_.clear();
  for (std::string_view stored = cut(rest_, "\n"), previous = previous_; !stored.empty();) {
    if (const std::string_view above = cut_field(previous); stored.starts_with(same_field)) {
      line_ += above;
      stored.remove_prefix(1);
    } else {
      line_ += cut_field(stored);
    }
  }
  return true;
}

// The names cannot occur inside a JSON string with their quotes, so `data` need not be parsed.
void LineReader::read(Event& event) const {
  std::string_view line = line_;
  std::string_view before = cut(line, R"("type":")");
  cut(before, R"("traceparent":")");
  event.traceparent = cut(before, "\"");
  event.type = cut(line, R"(","subject":)");
  const std::string_view subject = cut(line, R"(,"data":)");
  event.subject = json::parse(subject, "a stored subject").value().as_string();
  event.data = line.substr(0, line.size() - 1);
  if (const std::size_t repeat = event.data.find(own_subject); repeat != std::string::npos)
    event.data.replace(repeat, 1, subject);
}

}  // namespace hotrow::event
