#pragma once

#include <string>
#include <utility>
#include <vector>

#include "config/validate.hpp"
#include "hotrow/check.hpp"
#include "sql/check.hpp"

namespace hotrow {

// Collects the output of `hotrow check`. A step that throws BadSetting or sql::Failure becomes an error, and
// the check goes on, so that one run reports every section.
class Findings {
 public:
  // `config` must outlive it.
  explicit Findings(const Config& config) : config_(config) {}

  // Findings are reported in the order in which they are added.
  void add(Finding finding) { all_.push_back(std::move(finding)); }

  // Runs `step`, and returns whether it passed.
  template <class Step>
  bool run(const Step& step) {
    const auto bad = sql::catch_bad_setting(step);
    if (bad) add(config::to_finding(config_, *bad));
    return !bad;
  }

  // The same, for a step that returns the text of an `ok` finding.
  template <class Step>
  bool expect(const std::string& subject, const Step& step) {
    return run([&] { add({.subject = subject, .text = step()}); });
  }

  // Runs a step that returns warnings about the setting `subject`.
  template <class Step>
  void warn(const std::string& subject, const Step& step) {
    run([&] {
      for (sql::Warning& warning : step()) {
        add({.level = Finding::Level::warning,
             .subject = config::place_of(config_, subject) + subject,
             .text = std::move(warning.text),
             .fix = std::move(warning.fix)});
      }
    });
  }

  // Moves the findings out. Call it last.
  std::vector<Finding> take() { return std::move(all_); }

 private:
  const Config& config_;
  std::vector<Finding> all_;
};

}  // namespace hotrow
