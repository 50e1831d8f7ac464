#pragma once

#include <optional>
#include <string>

#include <cctz/time_zone.h>

#include "hotrow/job.hpp"
#include "job/cron.hpp"

namespace hotrow::job {

// A job's ticks.
class Schedule {
 public:
  // `setting` is the job's. Throws BadSetting.
  Schedule(const Setting& setting, const JobConfig& config);

  // Whether the job has no ticks but those that are asked for.
  bool empty() const { return text_.empty(); }
  // The first tick that is later than `after`, or Time::max() if it is empty().
  Time next(Time after) const;
  // The last tick that is after `after` and not after `now`.
  std::optional<Time> latest(Time after, Time now) const;

  // Differs between schedules that differ.
  const std::string& text() const { return text_; }
  // With the offset of the job's zone.
  std::string format_local(Time time) const;

 private:
  Time next_on_wall_clock(Time after) const;

  std::optional<Cron> cron_;
  Duration every_{};
  cctz::time_zone zone_;
  std::string text_;
};

}  // namespace hotrow::job
