#pragma once

#include <string>
#include <string_view>

#include "job/cron.hpp"

namespace hotrow::job {

// Reads one field of a cron expression, in upper case. Whatever is malformed refuses the setting.
struct CronField {
  // Reads a list of values, ranges and steps.
  Cron::Set values(std::string_view text) const;
  // The same, and also ?, L, L-n, LW and nW.
  Cron::MonthDays month_days(std::string_view text) const;
  // The same as values(), and also ?, nL and n#k.
  Cron::WeekDays week_days(std::string_view text) const;

  const Setting& setting;
  std::string_view title;
  int least;
  int most;
  std::string_view names;  // three letters each, from `least`

 private:
  Cron::Set range(std::string_view item) const;
  int value(std::string_view text) const;
  int number(std::string_view text, int from, int to) const;
  bool is_week() const { return most == 7; }
};

}  // namespace hotrow::job
