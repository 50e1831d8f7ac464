#include "job/schedule.hpp"

#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "base/time.hpp"

namespace hotrow::job {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
namespace chrono = std::chrono;

Schedule cron_in(std::string text, std::string zone = "UTC") {
  return Schedule(Setting("j"), {.cron = std::move(text), .zone = std::move(zone)});
}

Time instant(const std::string& text) {
  Time time;
  EXPECT_TRUE(cctz::parse("%Y-%m-%dT%H:%M%Ez", text, cctz::utc_time_zone(), &time)) << text;
  return time;
}

// The next three, each cut to `length` characters from `start`.
std::vector<std::string> ticks(const Schedule& schedule, const std::string& after, int start, int length) {
  std::vector<std::string> texts;
  for (Time time = instant(after); texts.size() < 3;) {
    time = schedule.next(time);
    texts.push_back(schedule.format_local(time).substr(start, length));
  }
  return texts;
}

// 1 January 2026 is a Thursday.
std::vector<std::string> dates(std::string cron) {
  return ticks(cron_in(std::move(cron)), "2025-12-31T23:59Z", 0, 10);
}

std::vector<std::string> in_berlin(std::string cron, const std::string& after) {
  return ticks(cron_in(std::move(cron), "Europe/Berlin"), after, 8, 14);
}

std::string refusal_of(std::string cron) try {
  cron_in(std::move(cron));
  return "accepted";
} catch (const BadSetting& bad) {
  return bad.what();
}

TEST(JobSchedule, EachDialectHasItsOwnRuleForTwoDayFields) {
  EXPECT_THAT(dates("0 0 13 * FRI"), ElementsAre("2026-01-02", "2026-01-09", "2026-01-13"));
  EXPECT_THAT(dates("0 0 0 13 * FRI"), ElementsAre("2026-02-13", "2026-03-13", "2026-11-13"));
  EXPECT_THAT(dates("0 0 */2 * fri"), ElementsAre("2026-01-09", "2026-01-23", "2026-02-13"));
}

TEST(JobSchedule, SundayStandsAtEitherEndOfTheWeek) {
  for (const char* cron : {"0 0 * * 0", "0 0 * * 7", "0 0 0 ? * SUN", "0 0 0 * * 0", "@weekly"}) {
    EXPECT_THAT(dates(cron), ElementsAre("2026-01-04", "2026-01-11", "2026-01-18")) << cron;
  }
  EXPECT_THAT(dates("0 0 * * SAT-SUN"), ElementsAre("2026-01-03", "2026-01-04", "2026-01-10"));
  EXPECT_THAT(dates("0 0 0 * * SUN-MON"), ElementsAre("2026-01-04", "2026-01-05", "2026-01-11"));
  EXPECT_THAT(dates("0 0 * * */2"), ElementsAre("2026-01-01", "2026-01-03", "2026-01-04"));
  EXPECT_THAT(dates("0 0 0 * * */2"), ElementsAre("2026-01-02", "2026-01-04", "2026-01-05"));
}

TEST(JobSchedule, KnowsSpringsSpecialDays) {
  EXPECT_THAT(dates("0 0 0 L-3 * ?"), ElementsAre("2026-01-28", "2026-02-25", "2026-03-28"));
  EXPECT_THAT(dates("0 0 0 LW * ?"), ElementsAre("2026-01-30", "2026-02-27", "2026-03-31"));
  EXPECT_THAT(dates("0 0 0 1W FEB,JUL,AUG ?"), ElementsAre("2026-02-02", "2026-07-01", "2026-08-03"));
  EXPECT_THAT(dates("0 0 0 ? * THUL"), ElementsAre("2026-01-29", "2026-02-26", "2026-03-26"));
  EXPECT_THAT(dates("0 0 0 ? 2 SUN#5"), ElementsAre("2032-02-29", "2060-02-29", "2088-02-29"));
}

TEST(JobSchedule, RefusesWhatIsMalformedOrNeverFires) {
  for (const char* cron : {" ",
                           "* * * *",
                           "* * * * * * *",
                           "@reboot",
                           "60 * * * *",
                           "* 24 * * *",
                           "* * 0 * *",
                           "* * * 13 *",
                           "* * * * 8",
                           "*/0 * * * *",
                           "5-1 * * * *",
                           "1, * * * *",
                           "1- * * * *",
                           "-1 * * * *",
                           "? * * * *",
                           "*/2/2 * * * *",
                           "*-5 * * * *",
                           "0 0 0 W * ?",
                           "0 0 0 L-31 * ?",
                           "0 0 0 ? * L",
                           "0 0 0 ? * 1#6",
                           "0 0 0 ? * #1",
                           "* * * JANUARY *"}) {
    EXPECT_NE(refusal_of(cron), "accepted") << cron;
  }
  for (const char* cron : {"0 0 30 2 *", "0 0 31 4,6 *", "0 0 0 1 * MON#2", "0 0 0 LW * SAT"}) {
    EXPECT_THAT(refusal_of(cron), HasSubstr("never")) << cron;
  }
  EXPECT_EQ(refusal_of("0 0 30 2 MON"), "accepted");
}

TEST(JobSchedule, AFixedTimeFiresOnceOnBothDaysOfDaylightSaving) {
  const auto at_half_past_two = [](const std::string& after) {
    return ticks(cron_in("30 2 * * *", "Europe/Berlin"), after, 8, 17);
  };
  EXPECT_THAT(at_half_past_two("2040-03-24T00:00Z"),
              ElementsAre("24T02:30:00+01:00", "25T03:00:00+02:00", "26T02:30:00+02:00"));
  EXPECT_THAT(at_half_past_two("2040-10-27T00:00Z"),
              ElementsAre("27T02:30:00+02:00", "28T02:30:00+02:00", "29T02:30:00+01:00"));
}

TEST(JobSchedule, AMinuteJobHasNoGapAcrossDaylightSaving) {
  EXPECT_THAT(in_berlin("* * * * *", "2026-03-29T00:58Z"),
              ElementsAre("29T01:59:00+01", "29T03:00:00+02", "29T03:01:00+02"));
  EXPECT_THAT(in_berlin("* * * * *", "2026-10-25T00:58Z"),
              ElementsAre("25T02:59:00+02", "25T02:00:00+01", "25T02:01:00+01"));
}

TEST(JobSchedule, EveryCountsFromTheEpoch) {
  const Schedule schedule(Setting("j"), {.every = 7s});
  EXPECT_EQ(schedule.next(Time(13'999ms)), Time(14s));
  EXPECT_EQ(schedule.next(Time(14s)), Time(21s));
  EXPECT_EQ(schedule.latest(Time(1s), Time(7'000'000'006s)), Time(7'000'000'000s));
  EXPECT_EQ(schedule.latest(Time(14s), Time(20s)), std::nullopt);
}

int between(int least, int most) { return *rc::gen::resize(100, rc::gen::inRange(least, most + 1)); }

struct RandomField {
  std::string text;
  std::set<int> values;
};

RandomField random_field(int least, int most) {
  RandomField field;
  const bool star = between(0, 2) == 0;
  for (int items = star ? 1 : between(1, 2); items > 0; --items) {
    const int from = star ? least : between(least, most);
    const int to = star ? most : between(from, most);
    const int step = between(0, 1) == 0 ? 1 : between(1, most);
    field.text += fmt::format("{}{}/{}", field.text.empty() ? "" : ",",
                              star ? "*" : fmt::format("{}-{}", from, to), step);
    for (int value = from; value <= to; value += step) field.values.insert(value);
  }
  return field;
}

// Shares no calendar code with what it checks.
struct RandomDay {
  std::string text;
  std::function<bool(chrono::year_month_day)> has;
};

chrono::sys_days weekday_closest_to(chrono::year_month_day date) {
  for (const int away : {0, 1, -1, 2, -2}) {
    const auto day = chrono::sys_days(date) + chrono::days(away);
    if (chrono::weekday(day).iso_encoding() <= 5 && chrono::year_month_day(day).month() == date.month())
      return day;
  }
  return {};
}

RandomDay random_day_of_month() {
  const int n = between(1, 30);
  const auto last = [](auto date) { return chrono::sys_days(date.year() / date.month() / chrono::last); };
  const RandomField field = random_field(1, 31);
  const std::vector<RandomDay> kinds{
      {fmt::format("L-{}", n), [=](auto date) { return last(date) - chrono::days(n) == date; }},
      {"LW", [=](auto date) { return weekday_closest_to(last(date)) == date; }},
      {fmt::format("{}W", n + 1),
       [=](auto date) {
         const auto named = date.year() / date.month() / (n + 1);
         return named.ok() && weekday_closest_to(named) == date;
       }},
      {field.text, [=](auto date) { return field.values.contains(static_cast<int>(unsigned{date.day()})); }}};
  return kinds[std::min(between(0, 5), 3)];
}

RandomDay random_day_of_week() {
  const int n = between(0, 7);
  const int week = between(1, 5);
  const chrono::weekday weekday(n);
  const RandomField field = random_field(1, 7);
  const std::vector<RandomDay> kinds{
      {fmt::format("{}L", n),
       [=](auto date) {
         return chrono::sys_days(date.year() / date.month() / weekday[chrono::last]) == date;
       }},
      {fmt::format("{}#{}", n, week),
       [=](auto date) { return chrono::sys_days(date.year() / date.month() / weekday[week]) == date; }},
      {"*", [](auto) { return true; }},
      {field.text.starts_with('*') ? "1-7" + field.text.substr(1) : field.text, [=](auto date) {
         return field.values.contains(static_cast<int>(chrono::weekday(date).iso_encoding()));
       }}};
  return kinds[between(0, 3)];
}

void expect_ticks(const Schedule& schedule, Time start, const std::vector<Time>& expected) {
  Time before = start;
  for (const Time tick : expected) {
    RC_ASSERT(to_ms(schedule.next(before)) == to_ms(tick));
    RC_ASSERT(to_ms(schedule.next(before + (tick - before) / 2)) == to_ms(tick));
    before = tick;
  }
  if (expected.size() < 2) return;
  RC_ASSERT(to_ms(*schedule.latest(start, expected.back())) == to_ms(expected.back()));
  RC_ASSERT(to_ms(*schedule.latest(start, expected.back() - 1ms)) == to_ms(expected.end()[-2]));
}

TEST(JobSchedule, DaysAgreeWithABruteForceSearch) {
  EXPECT_TRUE(rc::check([] {
    const bool spring = between(0, 1) == 1;
    const RandomDay of_month = random_day_of_month();
    const RandomDay of_week = random_day_of_week();
    const RandomField months = random_field(1, 12);
    const bool either = !spring && !of_month.text.starts_with('*') && of_week.text != "*";
    const chrono::sys_days start = chrono::year(between(2020, 2100)) / 1 / 1;
    std::vector<Time> expected;
    for (auto day = start; day < start + chrono::days(41 * 366) && expected.size() < 30; ++day) {
      const chrono::year_month_day date(day);
      if (!months.values.contains(static_cast<int>(unsigned{date.month()}))) continue;
      if (either ? of_month.has(date) || of_week.has(date) : of_month.has(date) && of_week.has(date)) {
        expected.emplace_back(day);
      }
    }
    const auto cron =
        fmt::format("{}0 0 {} {} {}", spring ? "0 " : "", of_month.text, months.text, of_week.text);
    RC_LOG(cron);
    RC_ASSERT((refusal_of(cron) == "accepted") == !expected.empty());
    if (!expected.empty()) expect_ticks(cron_in(cron), start - 1ms, expected);
  }));
}

// Watches a wall clock minute by minute, from `start` for three days.
std::vector<Time> watch_clock(const cctz::time_zone& zone, Time start, const RandomField& minutes,
                              const RandomField& hours) {
  const auto is_named = [&](cctz::civil_minute time) {
    return minutes.values.contains(time.minute()) && hours.values.contains(time.hour());
  };
  std::vector<Time> fired;
  cctz::civil_minute highest(cctz::convert(start, zone));
  for (Time time = start + 1min; time < start + 72h; time += 1min) {
    const cctz::civil_minute shown(cctz::convert(time, zone));
    bool passed_one = false;
    while (highest < shown) passed_one |= is_named(++highest);
    if (hours.values.size() < 24 ? passed_one : is_named(shown)) fired.push_back(time);
  }
  return fired;
}

TEST(JobSchedule, TimesAgreeWithABruteForceSearchAroundClockChanges) {
  // Changes by an hour, by half an hour, by two hours, at midnight, and by a whole day.
  const std::vector<std::pair<std::string, int>> places{
      {"Europe/Berlin", 2026},    {"America/New_York", 2050}, {"Australia/Lord_Howe", 2026},
      {"Antarctica/Troll", 2026}, {"America/Havana", 2026},   {"Pacific/Apia", 2011}};
  EXPECT_TRUE(rc::check([&] {
    const auto [name, year] = places[between(0, 5)];
    cctz::time_zone zone;
    RC_ASSERT(cctz::load_time_zone(name, &zone));
    cctz::time_zone::civil_transition change;
    RC_ASSERT(zone.next_transition(chrono::sys_days(chrono::year(year) / between(1, 12) / 1), &change));
    const Time start = zone.lookup(change.to).trans - 36h;
    const RandomField minutes = random_field(0, 59);
    const RandomField hours = random_field(0, 23);
    const auto cron = fmt::format("{} {} * * *", minutes.text, hours.text);
    RC_LOG(cron + " in " + name);
    expect_ticks(cron_in(cron, name), start, watch_clock(zone, start, minutes, hours));
  }));
}

}  // namespace
}  // namespace hotrow::job
