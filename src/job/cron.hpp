#pragma once

#include <bitset>
#include <string_view>

#include <cctz/civil_time.h>

#include "base/setting.hpp"

namespace hotrow::job {

// The local times that a cron expression names. It knows nothing of zones.
class Cron {
 public:
  using Set = std::bitset<60>;

  struct MonthDays {
    bool has(cctz::civil_day day) const;

    Set numbered;
    Set before_last;      // L and L-3
    Set nearest_weekday;  // 15W
    bool last_weekday = false;
  };

  // Sunday is 0.
  struct WeekDays {
    bool has(cctz::civil_day day) const;

    Set every;
    Set last;      // 5L
    Set numbered;  // 5#2, as 7 * (2 - 1) + 5
  };

  // Five fields, Spring's six, or a name such as "@daily". Refuses `setting` if it is malformed or never
  // fires.
  Cron(const Setting& setting, std::string_view text);

  // The first matching time that is later than `after`.
  cctz::civil_second next(cctz::civil_second after) const;
  // Whether it names only some hours of the day, which matters when clocks go back.
  bool has_fixed_hours() const { return hours_.count() < 24; }

 private:
  bool has(cctz::civil_day day) const;
  bool ever_fires() const;

  Set seconds_;
  Set minutes_;
  Set hours_;
  MonthDays month_days_;
  Set months_;
  WeekDays week_days_;
  bool either_day_suffices_ = false;
};

}  // namespace hotrow::job
