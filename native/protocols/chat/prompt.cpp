#include "prompt.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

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

void screen_attachments(const Column& column, std::size_t rows, bool takes_audio, RowFaults& faults) {
  for (std::size_t row = 0; row < rows; ++row) {
    const Range own = column.items_of(row);
    for (std::size_t i = own.begin; i < own.end; ++i) {
      if (column.items().is_null(i)) {
        continue;
      }
      if (const std::optional<Attachment> found = Attachment::of(column.items().text(i)); !found) {
        faults.emplace(row, formatted("'{}' is no PNG, JPEG, GIF or WebP image, no PDF, and no WAV or MP3 audio. "
                                      "Convert it, or cast a text to string.",
                                      column.field->name));
      } else if (found->kind == Attachment::Kind::kAudio && !takes_audio) {
        faults.emplace(row, formatted("'{}' is audio, which this protocol does not carry. Use openai-chat or "
                                      "bedrock-converse.",
                                      column.field->name));
      }
    }
  }
}

}  // namespace

Prompt::Prompt(const CodecContext& context, const AnswerFormat& format, bool takes_audio)
    : format_(format),
      takes_audio_(takes_audio),
      values_(context, {.missing = "null"}),
      system_(template_of(context.options.system, context.inputs)),
      prompt_(template_of(context.options.prompt, context.inputs)) {
  for (std::size_t c = 0; c < context.inputs.size(); ++c) {
    const Field& field = context.inputs[c];
    if (fills_placeholder(c)) {
      continue;
    }
    if (field.item_type() == Type::Binary) {
      attachments_.push_back(c);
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

Prompt::Constants Prompt::constants() const {
  Constants found;
  const auto add = [&](const std::string& text) {
    (found.first_variable.empty() ? found.at_start : found.behind) += text.size();
  };
  const auto vary = [&](const std::string& name) {
    found.first_variable = found.first_variable.empty() ? name : found.first_variable;
  };
  const auto add_template = [&](const TextTemplate& text, std::string_view option) {
    for (const TextTemplate::Placeholder& placeholder : text.placeholders()) {
      add(placeholder.before);
      vary(formatted("{{{}}} in {}", placeholder.name, option));
    }
    add(text.end());
  };
  if (system_) {
    add_template(*system_, "system");
  }
  if (!attachments_.empty()) {
    vary("the attachment");
  }
  if (prompt_) {
    add_template(*prompt_, "prompt");
  }
  return found;
}

void Prompt::screen(const Table& table, RowFaults& faults) const {
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    (is_message(c) ? screen_content : screen_utf8)(table.columns[c], table.rows, faults);
  }
  if (conversation_) {
    screen_turns(table.columns[*conversation_], table.rows, faults);
  }
  for (const std::size_t c : attachments_) {
    screen_attachments(table.columns[c], table.rows, takes_audio_, faults);
  }
}

ChatMessage Prompt::filled(const char* role, const TextTemplate& text, const Table& table, std::size_t row) const {
  const auto value = [&](std::size_t c) {
    return table.columns[c].is_null(row) ? "" : values_.plain_text(table.columns[c], row);
  };
  return {.role = role, .text = text.filled(value), .lead = text.lead().size()};
}

std::vector<ChatMessage> Prompt::turns(const Column& conversation, std::size_t row) const {
  std::vector<ChatMessage> written;
  const Range own = conversation.items_of(row);
  for (std::size_t i = own.begin; i < own.end; ++i) {
    std::string role(member_of(conversation, "role").text(i));
    for (const char* usual : {"system", "developer", "user", "assistant"}) {
      role = is_word(role, usual) ? usual : role;
    }
    written.push_back({std::move(role), std::string(member_of(conversation, "content").text(i))});
  }
  // The turns are examples if each answer is one that the model could give. A model imitates their form.
  std::vector<std::pair<ChatMessage*, std::string>> examples;
  for (ChatMessage& turn : written) {
    if (turn.role == "assistant") {
      std::optional<std::string> answer = format_.as_demanded(turn.text);
      if (!answer) {
        return written;
      }
      examples.emplace_back(&turn, std::move(*answer));
    }
  }
  for (auto& [turn, answer] : examples) {
    turn->text = std::move(answer);
  }
  return written;
}

std::vector<Attachment> Prompt::attachments(const Table& table, std::size_t row) const {
  std::vector<Attachment> all;
  for (const std::size_t c : attachments_) {
    const Column& items = table.columns[c].items();
    const Range own = table.columns[c].items_of(row);
    for (std::size_t i = own.begin; i < own.end; ++i) {
      if (const std::optional<Attachment> found = items.is_null(i) ? std::nullopt : Attachment::of(items.text(i))) {
        all.push_back(*found);
      }
    }
  }
  return all;
}

std::vector<ChatMessage> Prompt::messages(const Table& table, std::size_t row) const {
  std::vector<ChatMessage> all;
  if (system_) {
    all.push_back(filled("system", *system_, table, row));
  }
  if (conversation_) {
    std::ranges::move(turns(table.columns[*conversation_], row), std::back_inserter(all));
  }
  if (prompt_) {
    all.push_back(filled("user", *prompt_, table, row));
  } else if (text_) {
    all.push_back({"user", std::string(table.columns[*text_].text(row))});
  }
  if (std::vector<Attachment> files = attachments(table, row); !files.empty()) {
    if (all.empty() || all.back().role != "user") {
      all.push_back({"user"});
    }
    all.back().attachments = std::move(files);
  }
  return all;
}

}  // namespace sluice
