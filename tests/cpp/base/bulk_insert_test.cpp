#include "sql/bulk_insert.hpp"

#include <array>

#include <fmt/core.h>

#include "tests/cpp/support/each_database.hpp"

namespace hotrow::sql {
namespace {

class BulkInserts : public support::EachDatabase {
 protected:
  using Rows = support::ScratchDatabase::Rows;

  BulkInserts() {
    db.execute(fmt::format("CREATE TABLE note (id BIGINT PRIMARY KEY, title {0}, body {0})",
                           GetParam() == Engine::mysql ? "LONGBLOB" : "TEXT"));
  }

  // Returns how many statements it took.
  std::size_t save(const Rows& rows) const {
    BulkInsert insert(db.dialect(), "note (id, title, body)", db.dialect().on_conflict("id", "title, body"));
    for (const auto& row : rows) insert.row({std::stoll(row[0]), row[1], row[2]});
    Pipeline pipeline;
    insert.add_to(pipeline);
    const std::size_t statements = pipeline.statements.size();
    db.connect()->run(std::move(pipeline));
    return statements;
  }

  Rows stored() const { return db.query("SELECT id, title, body FROM note ORDER BY id"); }
};
HOTROW_ON_EACH_DATABASE(BulkInserts);

TEST_P(BulkInserts, KeepEveryTextAsItIsInEachOfTheirForms) {
  constexpr std::array texts{"",          "a ",   "it's",     "a\\",     "NULL",
                             "{\"a\",b}", "'],'", "\t\n\x01", "재고 🎫", "007"};
  for (const std::size_t count : {1, 3, 40}) {
    for (const std::size_t padding : {0, 200}) {
      for (const std::string shared : {"", "it's \\"}) {
        Rows rows;
        for (std::size_t i = 0; i < count; ++i)
          rows.push_back(
              {std::to_string(i << 28), shared, texts.at(i % texts.size()) + std::string(padding, ' ')});
        EXPECT_EQ(save(rows), 1);
        EXPECT_EQ(stored(), rows);
      }
    }
  }
}

TEST_P(BulkInserts, SplitWhatWouldNotFitInAPacket) {
  Rows rows;
  for (int i = 0; i < 30; ++i)
    rows.push_back({std::to_string(i), "a", std::string(statement_bytes / 10, 'b')});
  EXPECT_EQ(save(rows), 3);
  EXPECT_TRUE(stored() == rows);
  EXPECT_EQ(save({}), 0);
}

}  // namespace
}  // namespace hotrow::sql
