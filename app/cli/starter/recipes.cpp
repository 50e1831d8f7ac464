#include "app/cli/starter/recipes.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <string_view>
#include <utility>

#include <boost/json/parse.hpp>
#include <fmt/core.h>
#include <toml++/toml.h>

#include "app/cli/starter/embedded.hpp"
#include "config/section.hpp"
#include "config/sections.hpp"

namespace hotrow::starter {
namespace {

using Paragraph = std::vector<std::string_view>;

std::vector<Paragraph> paragraphs_of(std::string_view text) {
  std::vector<Paragraph> paragraphs(1);
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.empty()) {
      paragraphs.emplace_back();
    } else {
      paragraphs.back().push_back(line);
    }
  }
  std::erase_if(paragraphs, [](const Paragraph& paragraph) { return paragraph.empty(); });
  return paragraphs;
}

bool is_in_identifier(unsigned char c) { return std::isalnum(c) || c == '_'; }

std::string_view leading_identifier(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_in_identifier)};
}

std::optional<std::string_view> text_after(std::string_view line, std::string_view start) {
  return line.starts_with(start) ? std::optional(line.substr(start.size())) : std::nullopt;
}

// What a schema.sql says. It has a paragraph for each table, and a line for each column, in lower case.
struct RecipeSchema {
  explicit RecipeSchema(std::string_view text) {
    for (const Paragraph& paragraph : paragraphs_of(text)) {
      const auto table = text_after(paragraph.front(), "CREATE TABLE ");
      for (const std::string_view line : paragraph) {
        if (const auto declared = text_after(line, "-- Table prefix: ")) prefix = *declared;
        if (table && line.starts_with("  ") && std::islower(static_cast<unsigned char>(line[2])))
          columns[leading_identifier(*table)].push_back(leading_identifier(line.substr(2)));
      }
    }
  }

  std::string_view prefix;
  std::map<std::string_view, std::vector<std::string_view>> columns;  // by table
};

// A recipe's tables, as they are named under one prefix.
class Installation {
 public:
  Installation(const RecipeSchema& schema, std::string prefix, std::span<const sql::Table> tables)
      : schema_(schema), prefix_(std::move(prefix)), tables_(tables) {}

  // Leaves out each line that ends with "-- if TABLE", unless that table fits.
  Recipe::Section adapt(const Paragraph& paragraph) const {
    Recipe::Section section;
    std::string header;
    for (std::string_view line : paragraph) {
      if (header.empty()) {
        if (line.starts_with('[')) header = line;
        if (header.empty()) section.comments.line(line);
        continue;
      }
      constexpr std::string_view condition = " -- if ";
      if (const std::size_t at = line.find(condition); at != std::string_view::npos) {
        if (!misfit_of(line.substr(at + condition.size())).empty()) continue;
        line = line.substr(0, line.find_last_not_of(' ', at) + 1);
      }
      section.settings.line(with_live_names(line, section.misfit));
    }
    section.config = parse_section(header + '\n' + section.settings.text());
    return section;
  }

 private:
  static Config parse_section(const std::string& text) {
    std::ostringstream as_json;
    as_json << toml::json_formatter(toml::parse(text));
    const json::Value document = boost::json::parse(as_json.str());
    const config::Entry whole{Setting(""), document};
    config::Section sections(whole);
    Config parsed;
    sections.field("stock", parsed.stock);
    sections.field("counters", parsed.counters);
    return parsed;
  }

  std::string live_name(std::string_view table) const {
    return prefix_ + std::string(table.substr(schema_.prefix.size()));
  }

  std::string misfit_of(std::string_view table) const {
    const std::string name = live_name(table);
    const auto live = std::ranges::find(tables_, name, &sql::Table::name);
    if (live == tables_.end()) return fmt::format("there is no table \"{}\"", name);
    for (const std::string_view column : schema_.columns.at(table)) {
      if (!live->find(column)) return fmt::format(R"(table "{}" has no column "{}")", name, column);
    }
    return {};
  }

  // Sets `misfit`, unless it is set, if the line names a table that does not fit.
  std::string with_live_names(std::string_view line, std::string& misfit) const {
    std::string renamed;
    while (!line.empty()) {
      const std::string_view word = line.substr(0, std::max<std::size_t>(leading_identifier(line).size(), 1));
      const bool is_table = schema_.columns.contains(word);
      renamed += is_table ? live_name(word) : std::string(word);
      if (is_table && misfit.empty()) misfit = misfit_of(word);
      line.remove_prefix(word.size());
    }
    return renamed;
  }

  const RecipeSchema& schema_;
  std::string prefix_;
  std::span<const sql::Table> tables_;
};

// A recipe's SQL does not quote its names, so only a plain prefix will do.
std::set<std::string> possible_prefixes(const RecipeSchema& schema, std::span<const sql::Table> tables) {
  std::set<std::string> prefixes;
  for (const auto& [name, columns] : schema.columns) {
    const std::string_view ending = name.substr(schema.prefix.size());
    for (const sql::Table& table : tables) {
      if (table.name.ends_with(ending) && std::ranges::all_of(table.name, is_in_identifier))
        prefixes.insert(table.name.substr(0, table.name.size() - ending.size()));
    }
  }
  return prefixes;
}

// A hotrow.toml starts with its notes, and has a paragraph for each section.
std::optional<Recipe> adapt_recipe(std::string_view name, std::string_view text,
                                   const Installation& installation) {
  const auto is_header = [](std::string_view line) {
    return line.starts_with("[stock.") || line.starts_with("[counters.");
  };
  const std::vector<Paragraph> paragraphs = paragraphs_of(text);
  Recipe recipe{.name = std::string(name)};
  for (const std::string_view line : paragraphs.front()) recipe.notes.line(line);
  for (const Paragraph& paragraph : paragraphs) {
    if (std::ranges::none_of(paragraph, is_header)) continue;
    recipe.sections.push_back(installation.adapt(paragraph));
    if (!recipe.sections.front().misfit.empty()) return std::nullopt;
  }
  return recipe;
}

}  // namespace

// Each recipe is embedded as NAME.sql and then NAME.toml.
std::vector<Recipe> find_recipes(std::span<const sql::Table> tables) {
  std::vector<Recipe> found;
  for (std::size_t file = 0; file < embedded::all.size(); file += 2) {
    const std::string_view name = embedded::names.at(file).substr(0, embedded::names.at(file).rfind('.'));
    const RecipeSchema schema(embedded::all.at(file));
    for (const std::string& prefix : possible_prefixes(schema, tables)) {
      if (auto recipe = adapt_recipe(name, embedded::all.at(file + 1), Installation(schema, prefix, tables)))
        found.push_back(*std::move(recipe));
    }
  }
  return found;
}

}  // namespace hotrow::starter
