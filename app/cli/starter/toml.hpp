#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hotrow::starter {

// A TOML string in which ${NAME} is still filled in.
std::string toml_template(std::string_view text);
// One that stays exactly `text`.
std::string toml_string(std::string_view text);
// A list of one is just its string.
std::string toml_strings(const std::vector<std::string>& texts);

// Lines of a config file. Whatever a comment holds, it stays one line.
class Lines {
 public:
  // Adds a line that is only a comment.
  Lines& comment(std::string_view text);
  // `code` is TOML already.
  Lines& line(std::string_view code, std::string_view remark = {});
  // A string setting; nothing if it is empty.
  Lines& set(std::string_view name, std::string_view text, std::string_view remark = {});
  // After an empty line.
  Lines& paragraph(const Lines& more);
  // Adds the lines with no empty line before them.
  Lines& append(const Lines& more);

  // Returns a copy with "# " before each line.
  Lines commented_out() const;
  // Joins the lines, and ends each with a newline.
  std::string text() const;

 private:
  std::vector<std::string> lines_;
};

}  // namespace hotrow::starter
