// libFuzzer's way into the target that HOTROW_FUZZ_TARGET names. Its last argument is the corpus.
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tests/cpp/fuzz/targets.hpp"

namespace {

const hotrow::fuzz::Target& chosen_target() {
  static const char* const name = std::getenv("HOTROW_FUZZ_TARGET");
  static const auto& target = hotrow::fuzz::targets().at(name ? name : "");
  return target;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const std::filesystem::path corpus = (*arguments)[*count - 1];
  for (int number = 0; const std::string& seed : chosen_target().seeds) {
    std::ofstream(corpus / ("seed-" + std::to_string(++number))) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  chosen_target().accepts({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
