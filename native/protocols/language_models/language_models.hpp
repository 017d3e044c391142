#pragma once

// What the services that count tokens have in common, whether they embed, rank or chat.

#include <cstddef>
#include <string>

#include "codec.hpp"

namespace sluice {

// The member "model" and a comma, or nothing where the option is not set.
std::string model_member(const wire::ProtocolConfigT& options);

// The same for "service_tier".
std::string tier_member(const wire::ProtocolConfigT& options);

// A protocol's `own` rules, and then those for the refusals that name their cause: the account's, or a row's.
StatusRules with_named_causes(StatusRules own);

// Whether a refusal says that no other request would fare better, as that of an empty account does.
bool is_final_refusal(unsigned status, std::string body);

// Marks the rows in which the column is null, and those whose text is not UTF-8.
void screen_content(const Column& column, std::size_t rows, RowFaults& faults);

}  // namespace sluice
