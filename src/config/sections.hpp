// For each section of the file, read() fills in its struct and validate() checks it. Both throw BadSetting. A
// long section has a source file of its own.
#pragma once

#include "config/section.hpp"

namespace hotrow::config {

void read(Section& section, ServerConfig& server);
void validate(const Setting& setting, const ServerConfig& server);

void read(Section& section, DatabaseConfig& database);
void validate(const Setting& setting, const DatabaseConfig& database);

void read(Section& section, RedisConfig& redis);
void validate(const Setting& setting, const RedisConfig& redis);

void read(Section& section, LocksConfig& locks);
void validate(const Config& config, const Setting& setting, const LocksConfig& locks);

void read(Section& section, LimitConfig& limit);
void validate(const Config& config, const Setting& setting, const LimitConfig& limit);

void read(Section& section, KafkaConfig& kafka);
void validate(const Setting& setting, const KafkaConfig& kafka);
// One target stands for a list of one. `types` are those of the source's events.
void read(const Entry& entry, std::vector<PublishConfig>& targets);
void validate_publish(const Config& config, const Setting& setting, const std::vector<PublishConfig>& targets,
                      const std::vector<std::string>& types);
void read(Section& section, IntakeConfig& intake);
void validate_intake(const Config& config, const Setting& setting, const StockConfig& pool);

void read_source(Section& section, SourceConfig& source);
void validate_source(const Config& config, const Setting& setting, const SourceConfig& source);

void read(Section& section, RoomConfig& room);
void validate(const Config& config, const Setting& setting, const RoomConfig& room);

void read(Section& section, StockConfig& pool);
void validate(const Config& config, const Setting& setting, const StockConfig& pool);

void read(Section& section, CounterConfig& counter);
void validate(const Config& config, const Setting& setting, const CounterConfig& counter);

void read(Section& section, WorkflowConfig& workflow);
void validate(const Config& config, const Setting& setting, const WorkflowConfig& workflow);

void read(Section& section, JobConfig& job);
void validate(const Config& config, const Setting& setting, const JobConfig& job);

}  // namespace hotrow::config
