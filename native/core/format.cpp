#include "format.hpp"

namespace sluice {

std::string formatted_from(fmt::string_view form, fmt::format_args arguments) { return fmt::vformat(form, arguments); }

}  // namespace sluice
