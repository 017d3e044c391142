#pragma once

// A JSON value on its way into a column of any type and depth.

#include <string>
#include <string_view>

#include "column_builder.hpp"
#include "json_document.hpp"

namespace sluice {

// Reads only the members that the type names. Throws, with the path, at a value that does not fit.
void append_nested(ColumnBuilder& out, const json::Value& value);

// Ends a message about the value at this path.
std::string place_note(std::string_view path);

}  // namespace sluice
