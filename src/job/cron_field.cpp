#include "job/cron_field.hpp"

#include <optional>
#include <utility>
#include <vector>

#include <boost/algorithm/string/split.hpp>
#include <fmt/core.h>

#include "base/text.hpp"

namespace hotrow::job {
namespace {

std::vector<std::string> items_of(std::string_view list) {
  std::vector<std::string> items;
  boost::split(items, list, [](char c) { return c == ','; });
  return items;
}

// What is before the first `mark`, and what is after it.
std::pair<std::string_view, std::optional<std::string_view>> cut(std::string_view text, char mark) {
  const auto at = text.find(mark);
  if (at == std::string_view::npos) return {text, std::nullopt};
  return {text.substr(0, at), text.substr(at + 1)};
}

}  // namespace

Cron::Set CronField::values(std::string_view text) const {
  Cron::Set set;
  for (const std::string& item : items_of(text)) set |= range(item);
  return set;
}

Cron::MonthDays CronField::month_days(std::string_view text) const {
  Cron::MonthDays days;
  for (const std::string& item : items_of(text == "?" ? "*" : text)) {
    if (item == "LW") {
      days.last_weekday = true;
    } else if (item == "L" || item.starts_with("L-")) {
      days.before_last.set(item == "L" ? 0 : number(item.substr(2), 1, 30));
    } else if (item.ends_with('W')) {
      days.nearest_weekday.set(value(item.substr(0, item.size() - 1)));
    } else {
      days.numbered |= range(item);
    }
  }
  return days;
}

Cron::WeekDays CronField::week_days(std::string_view text) const {
  Cron::WeekDays days;
  for (const std::string& item : items_of(text == "?" ? "*" : text)) {
    if (const auto [day, week] = cut(item, '#'); week) {
      days.numbered.set((7 * (number(*week, 1, 5) - 1)) + (value(day) % 7));
    } else if (item.size() > 1 && item.ends_with('L')) {
      days.last.set(value(item.substr(0, item.size() - 1)) % 7);
    } else {
      days.every |= range(item);
    }
  }
  if (days.every[7]) days.every.set(0);
  return days;
}

// "*", "5" or "5-20", with or without a step such as "/15".
Cron::Set CronField::range(std::string_view item) const {
  const auto [bounds, step] = cut(item, '/');
  const auto [first, last] = cut(bounds, '-');
  int from = bounds == "*" ? least : value(first);
  int to = from;
  if (last) {
    to = value(*last);
  } else if (bounds == "*" || step) {
    to = most;
  }
  // Sunday may stand at either end of the week.
  if (is_week() && from == 7 && to < 7) from = 0;
  if (is_week() && to == 0 && from > 0) to = 7;
  if (from > to) {
    setting.refuse(fmt::format("the {} range \"{}\" runs backwards", title, bounds),
                   "write it as two ranges with a comma between them");
  }
  Cron::Set set;
  const int stride = step ? number(*step, 1, 999) : 1;
  for (int each = from; each <= to; each += stride) set.set(each);
  return set;
}

int CronField::value(std::string_view text) const {
  for (std::size_t at = 0; at < names.size(); at += 3) {
    if (names.substr(at, 3) == text) return least + static_cast<int>(at / 3);
  }
  return number(text, is_week() ? 0 : least, most);
}

int CronField::number(std::string_view text, int from, int to) const {
  const auto parsed = parse_integer<int>(text);
  if (parsed && *parsed >= from && *parsed <= to) return *parsed;
  setting.refuse(fmt::format("the {} field cannot have \"{}\"", title, text),
                 fmt::format("put a number from {} to {} there", from, to));
}

}  // namespace hotrow::job
