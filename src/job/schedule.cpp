#include "job/schedule.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace hotrow::job {
namespace {

using Lookup = cctz::time_zone::civil_lookup;

}  // namespace

Schedule::Schedule(const Setting& setting, const JobConfig& config) {
  // cctz also knows "localtime", on which instances could disagree.
  if (config.zone == "localtime" || !cctz::load_time_zone(config.zone, &zone_)) {
    (setting / "zone")
        .refuse(fmt::format("\"{}\" is not a time zone", config.zone),
                "give an IANA name, such as Asia/Seoul");
  }
  if (config.every) {
    every_ = *config.every;
    text_ = fmt::format("every {}ms", every_.count());
  } else if (!config.cron.empty()) {
    cron_.emplace(setting / "cron", config.cron);
    text_ = fmt::format("{} in {}", config.cron, config.zone);
  }
}

Time Schedule::next(Time after) const {
  if (empty()) return Time::max();
  if (!cron_) return after - after.time_since_epoch() % every_ + every_;
  const Time tick = next_on_wall_clock(after);
  // Clocks that are about to go back will show some earlier times again.
  const Lookup here = zone_.lookup(cctz::convert(after, zone_));
  if (here.kind != Lookup::REPEATED || after >= here.trans || cron_->has_fixed_hours()) return tick;
  const cctz::civil_second again = cron_->next(cctz::convert(here.trans, zone_) - 1);
  return std::min<Time>(tick, zone_.lookup(again).post);
}

// With fixed hours, a time that is skipped fires as the clocks jump, and one that is repeated fires the first
// time. Other schedules fire whenever the clock shows one of their times.
Time Schedule::next_on_wall_clock(Time after) const {
  for (auto local = cron_->next(cctz::convert(after, zone_));; local = cron_->next(local)) {
    const Lookup when = zone_.lookup(local);
    if (when.kind == Lookup::SKIPPED) {
      if (cron_->has_fixed_hours()) return when.trans;
    } else if (when.pre > after) {
      return when.pre;
    } else if (!cron_->has_fixed_hours()) {
      return when.post;
    }
  }
}

// By halving, since a long outage may have passed millions of ticks.
std::optional<Time> Schedule::latest(Time after, Time now) const {
  Time tick = next(after);
  if (tick > now) return std::nullopt;
  for (Time none_after = now; next(tick) <= now;) {
    const Time middle = tick + (none_after - tick) / 2;
    const Time later = next(middle);
    later <= now ? tick = later : none_after = middle;
  }
  return tick;
}

std::string Schedule::format_local(Time time) const {
  return cctz::format("%Y-%m-%dT%H:%M:%E*S%Ez", time, zone_);
}

}  // namespace hotrow::job
