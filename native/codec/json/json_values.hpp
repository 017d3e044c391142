#pragma once

// JSON's values on their way into a column.

#include <span>
#include <vector>

#include "column_builder.hpp"
#include "json_document.hpp"

namespace sluice {

// Appends a number, a text, a boolean or a null.
void append_value(ColumnBuilder& out, const json::Value& value);

// Appends one row: the `chosen` ones of `scalars`.
void append_values(ColumnBuilder& out, std::span<const json::Value* const> scalars, Range chosen);

// Adds the scalars in `value`, however its arrays are nested.
void flatten(const json::Value& value, std::vector<const json::Value*>& scalars);

// For a value that is to be a score or a struct. A list of objects is neither, and has a cure of its own.
void require_no_objects(const json::Value& value);

}  // namespace sluice
