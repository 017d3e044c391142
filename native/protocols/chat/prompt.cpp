#include "prompt.hpp"

#include <algorithm>

#include "encodings.hpp"
#include "format.hpp"
#include "language_models.hpp"

namespace sluice {
namespace {

std::optional<TextTemplate> template_of(const std::string& text, std::span<const Field> inputs) {
  return text.empty() ? std::nullopt : std::optional(TextTemplate(text, inputs));
}

bool is_conversation(const Field& field) {
  const auto has_text = [&](std::string_view name) {
    const std::vector<Field>& members = field.children.front().children;
    const std::size_t place = find_field(members, name);
    return place < members.size() && members[place].type == Type::Text;
  };
  return field.rank() == 1 && field.item_type() == Type::Struct && has_text("role") && has_text("content");
}

const Column& member_of(const Column& conversation, std::string_view name) {
  const Column& turns = conversation.items();
  return turns.children[find_field(turns.field->children, name)];
}

// The four that the services take. Empty for any other.
std::string_view media_type_of(std::string_view bytes) {
  if (bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8).starts_with("WEBP")) {
    return "image/webp";
  }
  return bytes.starts_with("\x89PNG")        ? "image/png"
         : bytes.starts_with("\xFF\xD8\xFF") ? "image/jpeg"
         : bytes.starts_with("GIF8")         ? "image/gif"
                                             : "";
}

void screen_turns(const Column& conversation, std::size_t rows, RowFaults& faults) {
  const Column& roles = member_of(conversation, "role");
  const Column& contents = member_of(conversation, "content");
  for (std::size_t row = 0; row < rows; ++row) {
    const Range turns = conversation.items_of(row);
    if (conversation.items().has_null(turns) || roles.has_null(turns) || contents.has_null(turns)) {
      faults.emplace(row, formatted("'{}' holds a message without a role or a content. Filter such messages out.",
                                    conversation.field->name));
    }
  }
}

void screen_images(const Column& column, std::size_t rows, RowFaults& faults) {
  for (std::size_t row = 0; row < rows; ++row) {
    const Range own = column.items_of(row);
    for (std::size_t i = own.begin; i < own.end; ++i) {
      if (!column.items().is_null(i) && media_type_of(column.items().text(i)).empty()) {
        faults.emplace(row, formatted("'{}' is no PNG, JPEG, GIF or WebP image. Convert it, or cast a text to string.",
                                      column.field->name));
      }
    }
  }
}

}  // namespace

Prompt::Prompt(const CodecContext& context)
    : values_(context, {.missing = "null"}),
      system_(template_of(context.options.system, context.inputs)),
      prompt_(template_of(context.options.prompt, context.inputs)) {
  for (std::size_t c = 0; c < context.inputs.size(); ++c) {
    const Field& field = context.inputs[c];
    if (fills_placeholder(c)) {
      continue;
    }
    if (field.item_type() == Type::Binary) {
      images_.push_back(c);
    } else if (is_conversation(field) && !conversation_) {
      conversation_ = c;
    } else if (field.type == Type::Text && !prompt_ && !text_) {
      text_ = c;
    } else {
      throw StreamError(
          FailureKind::kConfiguration,
          formatted("the feature '{0}' has no place in the request. Write {{{0}}} in prompt.", field.name));
    }
  }
}

bool Prompt::fills_placeholder(std::size_t column) const {
  const auto uses = [&](const std::optional<TextTemplate>& text) {
    return text && std::ranges::count(text->placeholders(), column, &TextTemplate::Placeholder::column) > 0;
  };
  return uses(system_) || uses(prompt_);
}

void Prompt::screen(const Table& table, RowFaults& faults) const {
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    (is_message(c) ? screen_content : screen_utf8)(table.columns[c], table.rows, faults);
  }
  if (conversation_) {
    screen_turns(table.columns[*conversation_], table.rows, faults);
  }
  for (const std::size_t c : images_) {
    screen_images(table.columns[c], table.rows, faults);
  }
}

std::string Prompt::filled(const TextTemplate& text, const Table& table, std::size_t row) const {
  return text.filled(
      [&](std::size_t c) { return table.columns[c].is_null(row) ? "" : values_.plain_text(table.columns[c], row); });
}

std::vector<ChatImage> Prompt::images(const Table& table, std::size_t row) const {
  std::vector<ChatImage> found;
  for (const std::size_t c : images_) {
    const Column& items = table.columns[c].items();
    const Range own = table.columns[c].items_of(row);
    for (std::size_t i = own.begin; i < own.end; ++i) {
      if (!items.is_null(i)) {
        found.push_back({media_type_of(items.text(i)), items.text(i)});
      }
    }
  }
  return found;
}

std::vector<ChatMessage> Prompt::messages(const Table& table, std::size_t row) const {
  std::vector<ChatMessage> all;
  if (system_) {
    all.push_back({"system", filled(*system_, table, row)});
  }
  if (conversation_) {
    const Column& conversation = table.columns[*conversation_];
    const Range turns = conversation.items_of(row);
    for (std::size_t i = turns.begin; i < turns.end; ++i) {
      std::string role(member_of(conversation, "role").text(i));
      for (const char* usual : {"system", "developer", "user", "assistant"}) {
        role = is_word(role, usual) ? usual : role;
      }
      all.push_back({std::move(role), std::string(member_of(conversation, "content").text(i))});
    }
  }
  if (prompt_) {
    all.push_back({"user", filled(*prompt_, table, row)});
  } else if (text_) {
    all.push_back({"user", std::string(table.columns[*text_].text(row))});
  }
  if (std::vector<ChatImage> pictures = images(table, row); !pictures.empty()) {
    if (all.empty() || all.back().role != "user") {
      all.push_back({"user"});
    }
    all.back().images = std::move(pictures);
  }
  return all;
}

}  // namespace sluice
