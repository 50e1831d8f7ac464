#include "app/monitor/logs.hpp"

#include <algorithm>
#include <array>

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "base/json.hpp"
#include "base/text.hpp"

namespace hotrow::monitor {
namespace {

// Stands for %* in a pattern.
class MessageAsJson : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& entry, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    std::string message(entry.payload.begin(), entry.payload.end());
    // A server may word its errors in another encoding, which JSON cannot hold.
    if (check_text("", message, message.size()))
      std::ranges::replace_if(message, [](unsigned char byte) { return byte > '~'; }, '?');
    out.append(json::write(json::from(message)));
  }

  std::unique_ptr<custom_flag_formatter> clone() const override { return std::make_unique<MessageAsJson>(); }
};

}  // namespace

void start_logs(LogFormat format, log::Level least) {
  constexpr std::array levels{spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<MessageAsJson>('*').set_pattern(
      format == LogFormat::json ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l","message":%*})"
                                : "%Y-%m-%dT%T.%eZ %^%l%$: %v");
  const auto logger = spdlog::stderr_color_mt("hotrow");
  logger->set_formatter(std::move(formatter));
  logger->set_level(levels.at(static_cast<std::size_t>(least)));
}

}  // namespace hotrow::monitor
