#include "job/cron.hpp"

#include <iterator>
#include <map>
#include <sstream>
#include <vector>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/core.h>

#include "job/cron_field.hpp"

namespace hotrow::job {
namespace {

std::vector<std::string> words_of(std::string_view text) {
  std::istringstream stream(boost::to_upper_copy(std::string(text), std::locale::classic()));
  return {std::istream_iterator<std::string>(stream), {}};
}

std::vector<std::string> fields_of(const Setting& setting, std::string_view text) {
  static const std::map<std::string, std::string_view> named{
      {"@YEARLY", "0 0 1 1 *"}, {"@ANNUALLY", "0 0 1 1 *"}, {"@MONTHLY", "0 0 1 * *"},
      {"@WEEKLY", "0 0 * * 0"}, {"@DAILY", "0 0 * * *"},    {"@MIDNIGHT", "0 0 * * *"},
      {"@HOURLY", "0 * * * *"}};
  auto fields = words_of(text);
  if (fields.size() == 5 || fields.size() == 6) return fields;
  if (fields.size() == 1 && named.contains(fields[0])) return words_of(named.at(fields[0]));
  setting.refuse(
      fmt::format("\"{}\" is not a cron expression", text),
      "give five fields, as in \"30 0 * * *\", six with the second first, or one of @hourly, @daily, "
      "@weekly, @monthly and @yearly");
}

int day_of_week(cctz::civil_day day) { return (static_cast<int>(cctz::get_weekday(day)) + 1) % 7; }

cctz::civil_day last_day_of(cctz::civil_month month) { return cctz::civil_day(month + 1) - 1; }

// The nearest of Monday to Friday in the same month.
cctz::civil_day weekday_nearest(cctz::civil_day day) {
  switch (cctz::get_weekday(day)) {
    case cctz::weekday::saturday: return day.day() == 1 ? day + 2 : day - 1;
    case cctz::weekday::sunday: return day == last_day_of(cctz::civil_month(day)) ? day - 2 : day + 1;
    default: return day;
  }
}

}  // namespace

bool Cron::MonthDays::has(cctz::civil_day day) const {
  const cctz::civil_day last = last_day_of(cctz::civil_month(day));
  for (auto named = day - 2; named <= day + 2; ++named) {
    if (nearest_weekday[named.day()] && weekday_nearest(named) == day) return true;
  }
  return numbered[day.day()] || before_last[last - day] || (last_weekday && weekday_nearest(last) == day);
}

bool Cron::WeekDays::has(cctz::civil_day day) const {
  const int weekday = day_of_week(day);
  const bool is_last = (day + 7).month() != day.month();
  return every[weekday] || (is_last && last[weekday]) || numbered[(7 * ((day.day() - 1) / 7)) + weekday];
}

Cron::Cron(const Setting& setting, std::string_view text) {
  auto fields = fields_of(setting, text);
  const bool is_spring = fields.size() == 6;
  if (!is_spring) fields.insert(fields.begin(), "0");
  seconds_ = CronField{setting, "second", 0, 59}.values(fields[0]);
  minutes_ = CronField{setting, "minute", 0, 59}.values(fields[1]);
  hours_ = CronField{setting, "hour", 0, 23}.values(fields[2]);
  month_days_ = CronField{setting, "day-of-month", 1, 31}.month_days(fields[3]);
  months_ = CronField{setting, "month", 1, 12, "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"}.values(fields[4]);
  // Spring's week starts on Monday, which shows in a step such as */2.
  const std::string_view week = is_spring ? "MONTUEWEDTHUFRISATSUN" : "SUNMONTUEWEDTHUFRISAT";
  week_days_ = CronField{setting, "day-of-week", is_spring ? 1 : 0, 7, week}.week_days(fields[5]);

  const auto is_set = [](const std::string& field) { return field != "?" && !field.starts_with('*'); };
  either_day_suffices_ = !is_spring && is_set(fields[3]) && is_set(fields[5]);
  if (!ever_fires()) setting.refuse("it can never fire", "name a day that exists in one of its months");
}

cctz::civil_second Cron::next(cctz::civil_second after) const {
  for (cctz::civil_second time = after + 1;;) {
    if (!months_[time.month()]) {
      time = cctz::civil_month(time) + 1;
    } else if (!has(cctz::civil_day(time))) {
      time = cctz::civil_day(time) + 1;
    } else if (!hours_[time.hour()]) {
      time = cctz::civil_hour(time) + 1;
    } else if (!minutes_[time.minute()]) {
      time = cctz::civil_minute(time) + 1;
    } else if (!seconds_[time.second()]) {
      ++time;
    } else {
      return time;
    }
  }
}

bool Cron::has(cctz::civil_day day) const {
  if (!months_[day.month()]) return false;
  return either_day_suffices_ ? month_days_.has(day) || week_days_.has(day)
                              : month_days_.has(day) && week_days_.has(day);
}

// These 28 years have every calendar that a year can have.
bool Cron::ever_fires() const {
  for (cctz::civil_day day(2000); day.year() < 2028; ++day) {
    if (has(day)) return true;
  }
  return false;
}

}  // namespace hotrow::job
