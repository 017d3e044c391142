#pragma once

#include <fmt/format.h>

#include <string>

namespace sluice {

std::string formatted_from(fmt::string_view form, fmt::format_args arguments);

// As fmt::format, which as a header-only library would take seconds to compile in each file that calls it.
template <typename... T>
std::string formatted(fmt::format_string<T...> form, T&&... arguments) {
  return formatted_from(form.get(), fmt::make_format_args(arguments...));
}

}  // namespace sluice
