#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace hotrow {

// A setting that cannot work. Whoever has the Config adds the file and the line.
struct BadSetting : std::runtime_error {
  BadSetting(std::string dotted_name, const std::string& problem, std::string how_to_mend)
      : std::runtime_error(problem), setting(std::move(dotted_name)), fix(std::move(how_to_mend)) {}

  std::string setting;
  std::string fix;
};

// A store that does not answer. Its URL may be right, so a service can start without it and try again.
struct StoreDown : BadSetting {
  using BadSetting::BadSetting;
};

// A setting's dotted name: `Setting("stock") / "products" / "key"`.
class Setting {
 public:
  explicit Setting(std::string name) : name_(std::move(name)) {}

  Setting operator/(std::string_view child) const { return Setting(name_ + "." + std::string(child)); }
  const std::string& name() const { return name_; }

  // `problem` is a clause in lower case and `fix` an order, neither with a full stop.
  [[noreturn]] void refuse(const std::string& problem, std::string fix) const {
    throw BadSetting(name_, problem, std::move(fix));
  }

 private:
  std::string name_;
};

}  // namespace hotrow
