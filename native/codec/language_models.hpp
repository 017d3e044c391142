#pragma once

// What the services that count tokens have in common, whether they embed, rank or chat.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "codec.hpp"
#include "json_document.hpp"

namespace sluice {

// A first guess, which the replies' usage corrects.
inline double tokens_in(std::size_t bytes) { return static_cast<double>(bytes) / 4; }

// Nothing unless the value is a count.
std::optional<std::uint32_t> token_count(const json::Value& value);

// The member "model" and a comma, or nothing where the option is not set.
std::string model_member(const wire::ProtocolConfigT& options);

// A protocol's `own` rules, and then those for the refusals that name their cause: the account's, or a row's.
StatusRules with_named_causes(StatusRules own);

// Marks the rows in which the column is null, and those whose text is not UTF-8.
void screen_content(const Column& column, std::size_t rows, RowFaults& faults);

}  // namespace sluice
