// Events as the text of one row of hotrow_event.
//
// Each event is a line of JSON, with two abbreviations, whose marks JSON text on one line never has. The byte
// 0x01 stands for the event's subject. A tab stands for a field that is the same as in the line before, where
// a line's fields are what lies between its commas. The events of a batch differ in little but their
// subjects, so this leaves the database about a sixth of the bytes to parse, log and store.
#pragma once

#include <string>
#include <string_view>

#include "event/event.hpp"

namespace hotrow::event {

class LineWriter {
 public:
  void add(const NewEvent& event);

  const std::string& text() const { return text_; }
  // The size that the text would have without abbreviations.
  std::size_t full_bytes() const { return full_bytes_; }

 private:
  std::string text_;
  std::string line_;
  std::string previous_;
  std::size_t full_bytes_ = 0;
};

class LineReader {
 public:
  // `text` must outlive it.
  explicit LineReader(std::string_view text) : rest_(text) {}

  // Moves on to the next event, or returns false if there is none.
  bool next();
  // Sets the event's type, subject, data and traceparent.
  void read(Event& event) const;

 private:
  std::string_view rest_;
  std::string line_;
  std::string previous_;
};

}  // namespace hotrow::event
